"""Learn from counts and decide at the least expected cost.

The names in `__all__` are the public interface. Each loads on first use, so that a mail
delivery or `minrisk --help` never pays for NumPy.
"""

from minrisk.version import __version__ as __version__

TYPE_CHECKING = False  # spares the import of `typing`; type checkers take it as true
if TYPE_CHECKING:
    from minrisk.decision import Loss
    from minrisk.errors import MinriskError, MinriskWarning
    from minrisk.files.frame import read_table
    from minrisk.files.loss import read_loss
    from minrisk.mail.filter import MailFilter
    from minrisk.rates.beta import Beta
    from minrisk.rates.compare import compare
    from minrisk.rates.dirichlet import Dirichlet
    from minrisk.rates.estimate import rate
    from minrisk.rates.gamma import Gamma
    from minrisk.rates.plan import plan
    from minrisk.rates.shrink import shrink
    from minrisk.rates.tally import count_by_group
    from minrisk.table.estimators.classifier import BayesClassifier, load
    from minrisk.table.estimators.decide import decide
    from minrisk.table.estimators.evaluate import evaluate
    from minrisk.table.estimators.min_risk import MinRiskClassifier
    from minrisk.table.estimators.mixture import Mixture
    from minrisk.table.estimators.regressor import BayesRegressor
    from minrisk.table.estimators.scoring import cost_scorer
    from minrisk.theory.joint import Joint
    from minrisk.theory.problem import Problem


__all__ = [
    "BayesClassifier",
    "BayesRegressor",
    "Beta",
    "Dirichlet",
    "Gamma",
    "Joint",
    "Loss",
    "MailFilter",
    "MinRiskClassifier",
    "MinriskError",
    "MinriskWarning",
    "Mixture",
    "Problem",
    "compare",
    "cost_scorer",
    "count_by_group",
    "decide",
    "evaluate",
    "load",
    "plan",
    "rate",
    "read_loss",
    "read_table",
    "shrink",
]

_MODULES = {
    "BayesClassifier": "table.estimators.classifier",
    "BayesRegressor": "table.estimators.regressor",
    "Beta": "rates.beta",
    "Dirichlet": "rates.dirichlet",
    "Gamma": "rates.gamma",
    "Joint": "theory.joint",
    "Loss": "decision",
    "MailFilter": "mail.filter",
    "MinRiskClassifier": "table.estimators.min_risk",
    "MinriskError": "errors",
    "MinriskWarning": "errors",
    "Mixture": "table.estimators.mixture",
    "Problem": "theory.problem",
    "compare": "rates.compare",
    "cost_scorer": "table.estimators.scoring",
    "count_by_group": "rates.tally",
    "decide": "table.estimators.decide",
    "evaluate": "table.estimators.evaluate",
    "load": "table.estimators.classifier",
    "plan": "rates.plan",
    "rate": "rates.estimate",
    "read_loss": "files.loss",
    "read_table": "files.frame",
    "shrink": "rates.shrink",
}


def __getattr__(name: str) -> object:
    from importlib import import_module

    if name not in _MODULES:
        raise AttributeError(f"module 'minrisk' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"minrisk.{_MODULES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
