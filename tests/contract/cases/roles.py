from tests.contract.case import Case
from tests.models.roles.articles import MODELS, papers

CASES = [Case(name, model, papers) for name, model in MODELS.items()]
