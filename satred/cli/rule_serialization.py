"""The JSON of decision rules."""

import json
from collections.abc import Iterable
from functools import cache

from satred.cli.serialization import format_json
lazy from satred.rules.conditions import BaseRule, Condition


class RuleSerializer:
    """For the rules of one table, in which conditions with equal texts have equal typed values."""

    def __init__(self) -> None:
        self._format_condition = cache(lambda condition: format_json(condition.as_dict()))

    def _format_conditions(self, conditions: Iterable[Condition]) -> str:
        return f"[{', '.join(map(self._format_condition, conditions))}]"

    def serialize_rule(self, rule: BaseRule) -> bytes:
        fields = json.dumps(vars(rule) | {"confidence": rule.support / rule.matching})
        conditions = self._format_conditions(rule.conditions)
        conclusions = ", ".join(map(self._format_conditions, rule.conclusions))
        typed_fields = f'"typed_conditions": {conditions}, "typed_conclusions": [{conclusions}]'
        return f"{fields[:-1]}, {typed_fields}}}".encode()
