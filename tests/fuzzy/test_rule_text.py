import re
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from controller import load_model
from controller.fuzzy.model import CONNECTIVES, FuzzySet, Rule, Term, Variable
from controller.fuzzy.rule_text import GROUPS, KEYWORDS, RuleText
from support.errors import InputError

WRITTEN = """\
inputs:
  error: {range: [-1, 1], sets: [negative, zero, positive]}
outputs:
  u:
    range: [-5, 5]
    sets: {low: -4, steady: {linear: [2, 1]}, high: 4}
rules:
  - if error is negative then u is low
  - if error is zero then u is steady
  - if error is positive then u is high
"""


def variable(name, *sets):
    return Variable(name, (0, 1), [FuzzySet(each, "trimf", (0, 0, 1)) for each in sets])


TEXT = RuleText(
    [variable("error", "low", "high"), variable("water level", "too low", "not")],
    [variable("u", "off", "on"), variable("v", "off")],
)
BOTH = [Term(0, 1), Term(1, 0)]


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("if error is high and water level is too low then u is on", Rule(BOTH, [Term(0, 1)])),
        (
            "If (Error is HIGH) OR (water  level is too low) Then (u is on)",
            Rule(BOTH, [Term(0, 1)], connective="or"),
        ),
        (
            'if water level is not "not" then u is off, v is not off with 0.25',
            Rule([Term(1, 1, True)], [Term(0, 0), Term(1, 0, True)], 0.25),
        ),
        (
            "if mean(error is high, water level is too low) then v is off",
            Rule(BOTH, [Term(1, 0)], connective="mean"),
        ),
    ],
)
def test_rules_are_read(text, rule):
    assert TEXT.read(text) == rule


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("error is low then u is on", "needs one 'if' and one 'then'"),
        ("if eror is low then u is on", "'eror' is not an input; did you mean 'error'?"),
        ("if error is low then u is of", "'of' is not a set of 'u'; did you mean 'off'?"),
        ("if error = low then u is on", "should be 'VARIABLE is SET'"),
        ("if error is low and error is high or error is low then u is on", "cannot mix"),
        ("if error is low then u is on with much", "takes the rule's weight"),
        ("if error is low then u is on with nan", "give one from 0 to 1"),
        ("if error is low then u is on and u is off", "sets one output twice"),
        ('if error is "low then u is on', "needs one 'if' and one 'then'"),
    ],
)
def test_faulty_rules_are_refused(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        TEXT.read(text)


WORDS = [
    *sorted(KEYWORDS),
    *GROUPS,
    "error is low",
    "u is on",
    "nothing",
    '"',
    "#1",
    "#9",
    "\\",
    "1",
]


@settings(max_examples=300)
@given(*[st.lists(st.sampled_from(WORDS), max_size=5)] * 2)
def test_any_words_are_refused_or_make_a_rule(premise, conclusion):
    with suppress(InputError):
        rule = TEXT.read(" ".join(["if", *premise, "then", *conclusion]))
        assert TEXT.read(TEXT.write(rule)) == rule


NAMES = st.sampled_from([*WORDS, "a", "A", "IS", ""]) | st.text(max_size=4)
TERMS = st.builds(Term, st.integers(0, 1), st.integers(0, 1), st.booleans())


@settings(max_examples=200)
@given(
    st.lists(NAMES, min_size=4, max_size=4),
    st.builds(
        Rule,
        st.lists(TERMS, max_size=3),
        st.lists(TERMS, unique_by=lambda term: term.variable),
        st.floats(0, 1),
        st.sampled_from(CONNECTIVES),
    ),
)
def test_any_rule_over_any_names_reads_back(names, rule):
    variables = [variable(name, *names[2:]) for name in names[:2]]
    text = RuleText(variables, variables)
    assert text.read(text.write(rule)) == rule


@pytest.mark.parametrize("text", [WRITTEN, WRITTEN.replace("rules:", "rules: |").replace("- ", "")])
def test_a_controller_in_ten_lines(text):
    Path("ten.yaml").write_text(text)
    assert load_model("ten.yaml").evaluate([[-1], [0], [0.5]]).tolist() == [[-4], [1], [3]]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("is steady", "is stedy", "line 9: rules.1: 'stedy' is not a set of 'u'"),
        ("[2, 1]", "[2, 1, 0]", "line 4: outputs.u: set 'steady' of 'u' has 3 numbers; give 2"),
        ("high: 4", "high: [1, 2, 3]", "line 4: outputs.u: set 'high' of 'u' is trimf; make all"),
        ("high: 4", "high: big", "line 4: outputs.u: set 'high' should be"),
        ("high: 4", "low: 4", "line 6: outputs.u.sets.low: already given"),
        ("u is high", "u is not high", "line 10: rules.2: rule 3 negates its output"),
        ("range: [-5", "rnge: [-5", "line 5: outputs.u.rnge: unknown key; did you mean 'range'"),
        ("[-1, 1],", "[-1, 1], transform: log,", "line 2: inputs.error: 'error' is on a log scale"),
        ("rules:", "metadata: {a: !!binary aGk=}\nrules:", "line 7: metadata: metadata is JSON"),
        ("[negative, zero, positive]", "3", "line 2: inputs.error: sets should be two or more"),
    ],
)
def test_faulty_yaml_is_refused_with_its_line(old, new, message):
    Path("ten.yaml").write_text(WRITTEN.replace(old, new))
    with pytest.raises(InputError, match=re.escape(f"ten.yaml, {message}")):
        load_model("ten.yaml")
