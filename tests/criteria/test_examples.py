"""The reducts of the bundled examples, computed by testing every subset against the definition."""

from pathlib import Path

import pytest

import satred
from satred.data import examples

# Reducts are separated by " | ".
FOUR_SYMPTOMS = "Fever,Cough,Difficulty breathing,Diarrhea | Fever,Cough,Headache,Difficulty breathing"
EXPECTED = {
    "students": {
        "indiscernibility": "Chemistry,Mathematics,Geography",
    },
    "cars": {
        "indiscernibility": "Mileage,Size,Max-Speed | Price,Size,Max-Speed",
    },
    "cars-rated": {
        "generalized-decision": "Mileage,Max-Speed | Size,Max-Speed",
        "positive-region": "Max-Speed",
        "decision-relative": "Mileage,Max-Speed | Size,Max-Speed",
        "distribution": "Mileage,Max-Speed | Size,Max-Speed",
        "max-distribution": "Mileage,Max-Speed | Size,Max-Speed",
    },
    "ordered": {
        "dominance-lower": "a,b,c | a,b,d | a,c,e | a,d,e",
        "dominance-upper": "a,c | a,d",
        "dominance-quality": "a,b,c | a,b,d | a,c,e | a,d,e",
    },
    "languages": {
        "decision-relative": "Listening,Speaking,Writing",
        "generalized-decision": "",
        "positive-region": "",
    },
    "three-way": {
        "lattice": "a,c,d,e | b,c,d,e",
        "granular": "c,d,e",
        "oe-lattice": "a,c,e | a,d,e | b,c,e | b,d,e",
        "oe-meet": "a,c,e | a,d,e | b,c,e | b,d,e",
        "oe-join": "c,e | d,e",
        "oe-granular": "c,e | d,e",
        "ae-lattice": "a,c,d,e | b,c,d,e",
        "ae-meet": "a,c,d,e | b,c,d,e",
        "ae-join": "a,c,d,e | b,c,d,e",
        "ae-granular": "a,c,d,e | b,c,d,e",
    },
    "sars": {
        "lattice": FOUR_SYMPTOMS,
        "granular": FOUR_SYMPTOMS,
        "oe-lattice": FOUR_SYMPTOMS,
        "oe-meet": FOUR_SYMPTOMS,
        "oe-join": "Fever,Diarrhea | Fever,Headache | Fever,Cough,Difficulty breathing",
        "oe-granular": "Fever,Diarrhea | Fever,Headache | Fever,Cough,Difficulty breathing",
        "ae-lattice": FOUR_SYMPTOMS,
        "ae-meet": FOUR_SYMPTOMS,
        "ae-join": FOUR_SYMPTOMS,
        "ae-granular": FOUR_SYMPTOMS,
    },
    "ae-join": {
        "ae-lattice": "a,b,c,d,e",
        "ae-join": "a,b,c,e",
    },
    "decision-context": {
        "strong-neighbourhood": "a1,a2,a3 | a1,a3,a5",
        "strong-distribution": "a1,a2,a3 | a1,a3,a4,a5",
        "strong-distribution-matrix": "a1,a2,a3 | a1,a3,a4,a5",
        "strong-max-distribution": "a1,a3",
        "strong-max-distribution-matrix": "a1,a2,a3 | a1,a3,a4,a5",
        "weak-neighbourhood": "a1,a3 | a3,a5",
        "weak-distribution": "a1,a2,a3 | a1,a3,a4,a5",
        "weak-distribution-matrix": "a1,a2,a3 | a1,a3,a4,a5",
        "weak-max-distribution": "a1,a3",
        "weak-max-distribution-matrix": "a1,a2,a3 | a1,a3,a4,a5",
    },
    "matrix-misleads": {
        "strong-distribution": "a,b,c,d,e",
        "strong-distribution-matrix": "a,c,e",
    },
}


@pytest.mark.parametrize(
    ("name", "criterion"), [(name, criterion) for name in EXPECTED for criterion in EXPECTED[name]]
)
def test_the_command_lists_the_expected_reducts(cli, name, criterion):
    path = Path(examples.__file__).with_name(f"{name}.csv")
    is_decision_context = satred.CRITERIA[criterion].neighbourhood_strength is not None
    decisions = ["--decision", "d1", "--decision", "d2", "--decision", "d3"] if is_decision_context else []
    for source in ([path, *decisions], ["--example", name]):
        command_result = cli("all", *source, "--criterion", criterion)
        assert command_result.status == 0, command_result.err
        assert sorted(command_result.out.splitlines()) == sorted(EXPECTED[name][criterion].split(" | "))
