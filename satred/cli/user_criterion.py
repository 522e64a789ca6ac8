"""`--criterion module:name`. Only this argument imports a criterion; no file's content does."""

from satred.criteria.criterion import Criterion
from satred.errors import InputError, SatredError
from satred.runtime.user_code import format_exception, import_object


def load_criterion(reference: str) -> Criterion:
    def build_error(reason: str) -> InputError:
        return InputError(
            f"cannot load the criterion {reference}: {reason}", parameter="criterion", value=reference
        )

    if not all(reference.rpartition(":")):
        raise build_error("expected MODULE:NAME or FILE.py:NAME")
    try:
        criterion = import_object(reference)
    except SatredError as error:
        raise build_error(str(error)) from error
    except (Exception, SystemExit) as error:
        raise build_error(format_exception(error)) from error
    if not isinstance(criterion, Criterion):
        raise build_error(
            f"its type is {type(criterion).__name__}; "
            "define it with satred.Criterion.from_predicate or satred.Criterion.from_relation"
        )
    return criterion
