from .kernel_ridge.estimator import KernelRidgeClassifier as KernelRidgeClassifier
from .linear.estimator import ElasticNetClassifier as ElasticNetClassifier
from .networks import loss_classifier as loss_classifier
from .networks.estimators import DWSClassifier as DWSClassifier
from .networks.estimators import NetworkClassifier as NetworkClassifier
from .networks.sinkhorn import DWSLoss as DWSLoss
from .rls.estimator import MLapRLSClassifier as MLapRLSClassifier
from .trees.estimator import ForestClassifier as ForestClassifier
