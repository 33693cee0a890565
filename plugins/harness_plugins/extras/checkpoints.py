"""Pretrained weights from the Hugging Face Hub."""

import os
from typing import NamedTuple


class Checkpoint(NamedTuple):
    """A file of weights on the Hub."""

    repository: str
    filename: str


# Neither needs a login. Naming the files keeps a library's new default from changing results.
TABICL_CHECKPOINT = Checkpoint("jingang/TabICL", "tabicl-classifier-v2-20260212.ckpt")
TABPFN_CHECKPOINT = Checkpoint(
    "Prior-Labs/TabPFN-v2-clf", "tabpfn-v2-classifier-finetuned-zk73skhh.ckpt"
)


def resolve_checkpoint_path(model_path: str | None, default: Checkpoint) -> str:
    """Return the path of a local file of weights.

    Parameters
    ----------
    model_path : str or None
        The user's own file, which must exist.
    default : Checkpoint
        Used if `model_path` is None. It is downloaded unless it is in the Hub's cache.
    """
    if model_path is not None:
        # Both libraries would download other weights to a path that does not exist.
        if not os.path.isfile(model_path):
            raise FileNotFoundError(f"model_path must be an existing file, got {model_path!r}.")
        return model_path

    # huggingface_hub reads this when it is imported.
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached_path = try_to_load_from_cache(default.repository, default.filename)
    if isinstance(cached_path, str):
        return cached_path
    try:
        return hf_hub_download(default.repository, default.filename, token=False)
    except OSError as error:
        raise OSError(
            f"Cannot download {default.filename} from huggingface.co/{default.repository}. On a "
            f"machine with access, run `hf download {default.repository} {default.filename}`, and "
            "copy its Hugging Face cache to this one."
        ) from error
