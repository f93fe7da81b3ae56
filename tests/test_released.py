"""The names that the released manual shows still exist. What they answer is tested elsewhere."""

import json

import pytest
from released import record

import sqlimp

RELEASED = {
    kind: {owner: line.split() for owner, line in lines.items()}
    for kind, lines in json.loads((record.HERE / "names.json").read_text("utf-8")).items()
}


def lost(kind, owner, found):
    return [name for name in RELEASED[kind].get(owner, []) if name not in found]


def test_the_public_names():
    assert lost("public", "sqlimp", sqlimp.__all__) == []


def test_the_commands_and_their_flags():
    flags = record.flags()
    for command in RELEASED["flags"]:
        assert lost("flags", command, flags[command]) == [], command


@pytest.mark.parametrize("name", RELEASED["positional"])
def test_a_functions_parameters(name):
    function, in_order = getattr(sqlimp, name), RELEASED["positional"][name]
    positional = record.positional(function)
    assert positional[: len(in_order)] == in_order
    assert lost("keywords", name, positional + record.keyword_only(function)) == []
    # An unknown keyword is refused, even as None.
    record.CALLS[name](**dict.fromkeys(RELEASED["shared options"][name]))


@pytest.mark.parametrize("name", RELEASED["only attributes"])
def test_a_results_attributes_and_json_keys(name):
    result = record.RESULTS[name]()
    keys = record.json_keys(result.to_dict())
    assert lost("only JSON keys", name, keys) + lost("JSON keys and attributes", name, keys) == []
    paths = RELEASED["only attributes"][name] + RELEASED["JSON keys and attributes"].get(name, [])
    assert [path for path in paths if not record.has_attribute(result, path)] == []
