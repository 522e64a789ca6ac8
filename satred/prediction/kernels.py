"""Kernels on rules. A set of rows is a bit set, and `masks` has the rows of each condition.

A rule is a row of integers: its target, its length, then its conditions. A target is a set of rows, such
as a class. Those rows are the rule's positives, and the others its negatives.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from satred.bitsets.lanes import clear_lowest_bit, find_lowest_bit, popcount
from satred.runtime.jit import compile_inline, compile_nonallocating

type Words = NDArray[np.uint64]
type Integers = NDArray[np.intp]

TARGET, LENGTH, FIRST_CONDITION = range(3)
_STEPS_PER_CALL = 20_000_000
# The fixed cost of scoring a condition, in words.
_CONDITION_STEPS = 16


class CoverState(NamedTuple):
    # (word_count,): the rows on which rules are grown.
    sample: Words
    # (target_count, word_count): the rows of each target, and those that no rule for it has matched yet.
    targets: Words
    uncovered: Words
    # The conditions of attribute a are those from `starts[a]` to `starts[a + 1]`.
    starts: Integers
    # The attributes in use. The kernel shuffles them.
    attributes: Integers
    # (1,): the state of a linear congruential generator.
    random_state: Integers
    # (2, word_count): scratch space.
    scratch: Words
    # The number of attributes that compete for each condition.
    candidate_count: int
    # (target_count,)
    min_supports: Integers


@compile_inline
def _contains_row(rows: Words, row: int) -> bool:
    return bool((rows[row >> 6] >> np.uint64(row & 63)) & np.uint64(1))


@compile_inline
def _count_rows(first: Words, second: Words, positives: Words) -> tuple[int, int]:
    """The number of rows in both sets that are `positives`, and the number of rows in both sets."""
    support = matching = 0
    for word in range(len(first)):
        both = first[word] & second[word]
        matching += popcount(both)
        support += popcount(both & positives[word])
    return support, matching


@compile_inline
def _match_rule(masks: Words, rule: Integers, skipped: int, rows: Words, matched: Words) -> None:
    """Set `matched` to the `rows` that satisfy `rule` without its condition at the index `skipped`."""
    for word in range(len(rows)):
        matched[word] = rows[word]
    for index in range(rule[LENGTH]):
        if index != skipped:
            mask = masks[rule[FIRST_CONDITION + index]]
            for word in range(len(rows)):
                matched[word] &= mask[word]


@compile_inline
def _choose_condition(masks: Words, state: CoverState, target: int, seed: int) -> tuple[int, int]:
    """The best condition that `seed` satisfies among random attributes, or -1; and the steps taken."""
    matched, positives, attributes = state.scratch[0], state.targets[target], state.attributes
    support, matching = _count_rows(matched, matched, positives)
    best_condition, best_score, candidate_count, steps = -1, -math.inf, 0, 0
    for index in range(len(attributes) if support < matching else 0):
        state.random_state[0] = state.random_state[0] * 6364136223846793005 + 1442695040888963407
        other = index + ((state.random_state[0] >> 33) & 0x7FFFFFFF) % (len(attributes) - index)
        attributes[index], attributes[other] = attributes[other], attributes[index]
        is_candidate = False
        for condition in range(state.starts[attributes[index]], state.starts[attributes[index] + 1]):
            steps += 1
            if not _contains_row(masks[condition], seed):
                continue
            steps += len(matched) + _CONDITION_STEPS
            new_support, new_matching = _count_rows(matched, masks[condition], positives)
            if new_matching - new_support == matching - support or new_support < state.min_supports[target]:
                continue
            is_candidate = True
            # The correlation between the condition and the target, up to a constant factor.
            covariance = new_support * matching - new_matching * support
            score = covariance / math.sqrt(new_matching * (matching - new_matching))
            if score > best_score:
                best_condition, best_score = condition, score
        candidate_count += is_candidate
        if candidate_count == state.candidate_count:
            break
    return best_condition, steps


@compile_inline
def _prune_rule(masks: Words, state: CoverState, rule: Integers) -> None:
    """Drop conditions, the latest first, while that does not lower the smoothed confidence."""
    matched, relaxed, positives = state.scratch[0], state.scratch[1], state.targets[rule[TARGET]]
    support, matching = _count_rows(matched, matched, positives)
    prior_support, prior_matching = _count_rows(state.sample, state.sample, positives)
    # The smoothing adds one row, whose label has the distribution of the sample.
    prior = prior_support / prior_matching
    index = rule[LENGTH] - 1
    while index >= 0:
        _match_rule(masks, rule, index, state.sample, relaxed)
        new_support, new_matching = _count_rows(relaxed, relaxed, positives)
        if (new_support + prior) * (matching + 1) >= (support + prior) * (new_matching + 1):
            support, matching = new_support, new_matching
            rule[LENGTH] -= 1
            rule[FIRST_CONDITION + index] = rule[FIRST_CONDITION + rule[LENGTH]]
            index = rule[LENGTH]
        index -= 1


@compile_nonallocating
def grow_rules(masks: Words, state: CoverState, seeds: Integers, rules: Integers) -> tuple[int, int, int]:
    """Write to `rules` a rule for each (target, row) of `seeds` that is still uncovered.

    Return early when `rules` is full or the call has been long: the numbers of seeds, rules and steps.
    """
    matched = state.scratch[0]
    seed_count = rule_count = total_steps = 0
    while seed_count < len(seeds) and rule_count < len(rules) and total_steps < _STEPS_PER_CALL:
        target, seed = seeds[seed_count, 0], seeds[seed_count, 1]
        seed_count += 1
        if not _contains_row(state.uncovered[target], seed):
            continue
        rule = rules[rule_count]
        rule[TARGET], rule[LENGTH] = target, 0
        for word in range(len(matched)):
            matched[word] = state.sample[word]
        while FIRST_CONDITION + rule[LENGTH] < len(rule):
            condition, steps = _choose_condition(masks, state, target, seed)
            total_steps += steps
            if condition < 0:
                break
            rule[FIRST_CONDITION + rule[LENGTH]] = condition
            rule[LENGTH] += 1
            for word in range(len(matched)):
                matched[word] &= masks[condition, word]
        _prune_rule(masks, state, rule)
        if rule[LENGTH]:
            rule_count += 1
            _match_rule(masks, rule, -1, state.sample, matched)
            for word in range(len(matched)):
                state.uncovered[target, word] &= ~matched[word]
    return seed_count, rule_count, total_steps


@compile_nonallocating
def count_matches(
    masks: Words, rules: Integers, targets: Words, rows: Words, scratch: Words, counts: Integers
) -> None:
    """Add to `counts` (rule_count, width, 2) the support and the matching rows among `rows`.

    Entry 0 is for the whole rule, and entry i + 1 for the rule without its condition i.
    """
    for index in range(len(rules)):
        rule = rules[index]
        for entry in range(min(counts.shape[1], rule[LENGTH] + 1)):
            _match_rule(masks, rule, entry - 1, rows, scratch)
            support, matching = _count_rows(scratch, scratch, targets[rule[TARGET]])
            counts[index, entry, 0] += support
            counts[index, entry, 1] += matching


@compile_nonallocating
def add_votes(
    masks: Words, rules: Integers, weights: Integers, rows: Words, scratch: Words, votes: Integers
) -> None:
    """Add each rule's weight to `votes` (target_count, row_count), for those of `rows` that it matches."""
    for index in range(len(rules)):
        _match_rule(masks, rules[index], -1, rows, scratch)
        target_votes, weight = votes[rules[index, TARGET]], weights[index]
        for word in range(len(scratch)):
            remaining = scratch[word]
            while remaining:
                target_votes[64 * word + find_lowest_bit(remaining)] += weight
                remaining = clear_lowest_bit(remaining)
