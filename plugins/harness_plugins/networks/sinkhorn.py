"""The distance-weighted Sinkhorn (DWS) loss of Wang et al. (2024), and its solvers."""

import torch
from torch import Tensor

MAX_KERNEL_EXPONENT = 300  # The product of two numbers near exp(300) is finite in float64.
MAX_ITERATIONS = 5000
MAX_SELF_ITERATIONS = 50
CONVERGENCE_TOLERANCE = 1e-6
POWER_BY_COST = {"plain": 1.0, "squared": 2.0}


class DWSLoss(torch.nn.Module):
    """The distance-weighted Sinkhorn loss.

    For each class, it computes the Sinkhorn divergence between the rows of that class and all rows
    of the batch weighted by their predicted probability of that class. The loss is the mean over
    the classes in the batch.

    Parameters
    ----------
    cost : {"squared", "plain"}, default="squared"
        Ground cost: squared or plain Euclidean distance, divided by its mean over the batch.
    blur : float, default=0.05
        Entropic regularization, relative to the mean cost.
    solver : {"shared", "geomloss"}, default="shared"
        "shared" solves all classes with one kernel matrix. "geomloss" is the slower reference.
    n_iter : int, optional
        Number of Sinkhorn iterations of the shared solver. By default it runs to convergence.
        10 is enough for training, and a fixed count needs no host synchronization on a GPU.
    """

    def __init__(
        self,
        cost: str = "squared",
        blur: float = 0.05,
        solver: str = "shared",
        n_iter: int | None = None,
    ) -> None:
        super().__init__()
        check_dws_params(cost, blur)
        self.cost = cost
        self.blur = blur
        self.solver = solver
        self.n_iter = n_iter

    def forward(self, logits: Tensor, y: Tensor, X: Tensor) -> Tensor:
        """Compute the loss of one batch.

        Parameters
        ----------
        logits : Tensor of shape (batch_size, n_classes)
            Network outputs.
        y : Tensor of shape (batch_size,)
            Class indices.
        X : Tensor of shape (batch_size, ...)
            Features that define the ground cost. They receive no gradient.

        Returns
        -------
        loss : Tensor of shape ()
        """
        flat_X = X.reshape(len(X), -1)
        stack_losses = compute_sinkhorn_loss(
            logits.unsqueeze(0),
            y.unsqueeze(0),
            flat_X.unsqueeze(0),
            power=POWER_BY_COST[self.cost],
            blur=self.blur,
            solver=self.solver,
            n_iter=self.n_iter,
        )
        return stack_losses[0]


class DWSPotentials:
    """The Sinkhorn potentials of `DWSLoss`, for a model that visits fixed batches in every step.

    The kernel is computed once, and each update continues from the previous potentials.

    Parameters
    ----------
    cost : Tensor of shape (n_batches, batch_size, batch_size)
        From `compute_batch_costs`. It is not modified.
    a : float64 Tensor of shape (n_batches, n_classes, batch_size)
        The uniform measure on the rows of each class.
    blur : float
        See `DWSLoss`.
    """

    def __init__(self, cost: Tensor, a: Tensor, blur: float) -> None:
        self._domain = _select_domain(cost / blur)
        self._a = self._domain.from_log(a.log())
        self._self_g = self._g = self._domain.from_log(torch.zeros_like(a))

    def update(self, log_b: Tensor, n_iter: int | None) -> Tensor:
        """Run `n_iter` iterations, or with None run to convergence.

        Parameters
        ----------
        log_b : float64 Tensor of shape (n_batches, n_classes, batch_size)
            Logarithm of the predicted measure of each class.
        n_iter : int or None

        Returns
        -------
        gradient : Tensor of the shape of `log_b`
            The gradient of each class's divergence in b, in units of `blur`, up to a constant.
        """
        domain = self._domain
        b = domain.from_log(log_b)
        n_self_iterations = n_iter or MAX_SELF_ITERATIONS
        self._self_g = _iterate_self_potentials(domain, b, self._self_g, n_self_iterations)
        _, self._g = _iterate_cross_potentials(domain, self._a, b, self._g, n_iter)
        return domain.to_log(self._self_g) - domain.to_log(self._g)


def check_dws_params(cost: str, blur: float) -> None:
    """Raise a ValueError if `cost` or `blur` is invalid."""
    if cost not in POWER_BY_COST:
        raise ValueError(f"cost must be 'plain' or 'squared', got {cost!r}.")
    if blur <= 0:
        raise ValueError(f"blur must be > 0, got {blur}.")


def compute_batch_costs(X: Tensor, cost: str) -> Tensor:
    """Compute the ground cost of `DWSLoss` within each batch.

    Parameters
    ----------
    X : float64 Tensor of shape (n_batches, batch_size, n_features)
    cost : {"squared", "plain"}

    Returns
    -------
    costs : Tensor of shape (n_batches, batch_size, batch_size)
    """
    return _compute_ground_cost(X, _expand_to_stack(POWER_BY_COST[cost], X))


def compute_sinkhorn_loss(
    logits: Tensor,
    y: Tensor,
    X: Tensor,
    power: float | Tensor,
    blur: float | Tensor,
    solver: str,
    n_iter: int | None,
) -> Tensor:
    """Compute the DWS loss of each network in a stack.

    Parameters
    ----------
    logits : Tensor of shape (n_networks, batch_size, n_classes)
        Network outputs.
    y : Tensor of shape (n_networks, batch_size)
        Class indices.
    X : Tensor of shape (n_networks, batch_size, n_features)
        Features that define the ground cost.
    power : float or Tensor of shape (n_networks,)
        Exponent of the Euclidean distance, 1 or 2.
    blur : float or Tensor of shape (n_networks,)
        Entropic regularization, relative to the mean cost.
    solver, n_iter
        See `DWSLoss`.

    Returns
    -------
    losses : Tensor of shape (n_networks,)
    """
    if solver not in ("shared", "geomloss"):
        raise ValueError(f"solver must be 'shared' or 'geomloss', got {solver!r}.")
    epsilon = _expand_to_stack(blur, X)
    cost = _compute_ground_cost(X.detach().double(), _expand_to_stack(power, X))

    # The two measures of each class, a and b, have shape (n_networks, n_classes, batch_size).
    classes = torch.arange(logits.shape[-1], device=y.device)
    class_mask = y[:, None] == classes[:, None]
    is_present = class_mask.any(dim=-1)
    # An absent class gets a uniform placeholder measure, and is masked out of the mean.
    support = class_mask | ~is_present[..., None]
    a = support.double()
    a /= a.sum(dim=-1, keepdim=True)
    log_probabilities = logits.double().mT.log_softmax(dim=1)
    log_b = log_probabilities.log_softmax(dim=2)

    if solver == "geomloss":
        divergences = _compute_geomloss_divergences(a, log_b.exp(), cost, epsilon)
    else:
        # At the optimum the potentials are the gradient, so the iterations are not differentiated.
        f, g = _compute_potentials(a.log(), log_b.detach(), cost.div_(epsilon), n_iter)
        dual_terms = a * f + log_b.exp() * g
        divergences = epsilon[:, 0] * dual_terms.sum(dim=-1)

    total_divergence = (divergences * is_present).sum(dim=-1)
    mean_divergence = total_divergence / is_present.sum(dim=-1)
    return mean_divergence.to(logits.dtype)


def _expand_to_stack(value: float | Tensor, X: Tensor) -> Tensor:
    """Return `value` as a float64 tensor of shape (n_networks, 1, 1), on the device of `X`."""
    tensor = torch.as_tensor(value, dtype=torch.float64, device=X.device)
    return tensor.expand(len(X))[:, None, None]


def _compute_ground_cost(X: Tensor, power: Tensor) -> Tensor:
    """Return the pairwise distances raised to `power` (1 or 2), divided by their mean."""
    gram = X @ X.mT
    squared_norms = gram.diagonal(dim1=1, dim2=2)
    squared_distances = squared_norms[:, None] + squared_norms[..., None]
    squared_distances.sub_(gram, alpha=2)
    squared_distances.clamp_min_(0)
    # These matrices are the largest tensors of a step, so their memory is reused.
    distances = torch.sqrt(squared_distances, out=gram)
    cost = distances.lerp_(squared_distances, power - 1)
    mean_cost = cost.mean(dim=(1, 2), keepdim=True)
    return cost.div_(mean_cost.clamp_min(1e-12))


class _KernelDomain:
    """Sinkhorn updates of ``exp(-potential)``, with one matrix product for all classes.

    The kernel overwrites `cost`.
    """

    def __init__(self, cost: Tensor) -> None:
        self.kernel = cost.neg_().exp_()

    def from_log(self, values: Tensor) -> Tensor:
        return values.exp()

    def to_log(self, values: Tensor) -> Tensor:
        return values.log()

    def compute_update(self, measure: Tensor, potential: Tensor) -> Tensor:
        return (measure / potential).bmm(self.kernel)

    def compute_midpoint(self, first: Tensor, second: Tensor) -> Tensor:
        return (first * second).sqrt_()


class _LogDomain:
    """Sinkhorn updates of ``-potential``: slower on a CPU, but finite for any cost."""

    def __init__(self, cost: Tensor) -> None:
        self.cost = cost[:, None]
        # compute_update needs a finite stand-in for log(0). No cost or potential can offset this.
        max_cost = cost.amax(dim=(1, 2), keepdim=True)
        self.min_log_weight = -2 * max_cost - 100

    def from_log(self, values: Tensor) -> Tensor:
        return values.maximum(self.min_log_weight)

    def to_log(self, values: Tensor) -> Tensor:
        return values

    def compute_update(self, measure: Tensor, potential: Tensor) -> Tensor:
        log_weights = measure - potential
        terms = log_weights[:, :, None] - self.cost
        # This equals logsumexp, in two GPU kernels instead of ten.
        normalized_terms = terms.log_softmax(dim=-1)
        return terms[..., 0] - normalized_terms[..., 0]

    def compute_midpoint(self, first: Tensor, second: Tensor) -> Tensor:
        return first.lerp(second, 0.5)


def _select_domain(cost: Tensor) -> _KernelDomain | _LogDomain:
    # On a GPU, the synchronization for the underflow check is slower than the log domain.
    if cost.is_cpu and cost.max() <= MAX_KERNEL_EXPONENT:
        return _KernelDomain(cost)
    return _LogDomain(cost)


def _compute_potentials(
    log_a: Tensor, log_b: Tensor, cost: Tensor, n_iter: int | None
) -> tuple[Tensor, Tensor]:
    """Return the cross potential minus the self potential of a and of b, in units of epsilon."""
    domain = _select_domain(cost)

    # OT(a, a) and OT(b, b) are solved together.
    measures = domain.from_log(torch.cat([log_a, log_b], dim=1))
    self_potentials = domain.from_log(torch.zeros_like(measures))
    n_self_iterations = MAX_SELF_ITERATIONS if n_iter is None else max(4, n_iter // 2)
    self_potentials = _iterate_self_potentials(domain, measures, self_potentials, n_self_iterations)

    # OT(a, b) starts from the self potentials.
    a, b = measures.chunk(2, dim=1)
    _, g = self_potentials.chunk(2, dim=1)
    f, g = _iterate_cross_potentials(domain, a, b, g, n_iter)

    # Both domains hold negated potentials, so the order of the subtraction is reversed.
    self_f, self_g = domain.to_log(self_potentials).chunk(2, dim=1)
    return self_f - domain.to_log(f), self_g - domain.to_log(g)


def _iterate_self_potentials(
    domain: _KernelDomain | _LogDomain, measures: Tensor, potentials: Tensor, n_iter: int
) -> Tensor:
    """Improve the potentials of the transport from each of `measures` to itself."""
    for _ in range(n_iter):
        # Averaged updates converge in fewer iterations.
        update = domain.compute_update(measures, potentials)
        potentials = domain.compute_midpoint(potentials, update)
    return potentials


def _iterate_cross_potentials(
    domain: _KernelDomain | _LogDomain, a: Tensor, b: Tensor, g: Tensor, n_iter: int | None
) -> tuple[Tensor, Tensor]:
    """Return the potentials f and g of OT(a, b), starting from `g`."""
    for _ in range(n_iter or MAX_ITERATIONS):
        previous_g = g
        f = domain.compute_update(b, g)
        g = domain.compute_update(a, f)
        if n_iter is None:
            change = domain.to_log(g) - domain.to_log(previous_g)
            # A diverged network has NaN potentials, which must not prevent convergence.
            if not (change.abs() >= CONVERGENCE_TOLERANCE).any():
                break
    return f, g


def _compute_geomloss_divergences(a: Tensor, b: Tensor, cost: Tensor, epsilon: Tensor) -> Tensor:
    """Return divergences of shape (n_networks, n_classes), with one geomloss call per network."""
    divergences = []
    for network_inputs in zip(a, b, cost, epsilon):
        divergences.append(_call_geomloss(*network_inputs))
    return torch.stack(divergences)


def _call_geomloss(a: Tensor, b: Tensor, cost: Tensor, epsilon: Tensor) -> Tensor:
    """Return one network's divergences, with the classes as geomloss's batch axis."""
    from geomloss import SamplesLoss

    blur = float(epsilon)
    max_cost = float(cost.max())
    class_costs = cost.expand(len(a), -1, -1)
    samples_loss = SamplesLoss(
        p=1,
        blur=blur,
        diameter=max(max_cost, 1.0, 2 * blur),
        scaling=0.95,
        cost=lambda x, y: class_costs,
        backend="tensorized",
    )
    # The coordinates are unused, because the cost matrix is precomputed.
    points = a.new_zeros(*a.shape, 1)
    return samples_loss(a, points, b, points)
