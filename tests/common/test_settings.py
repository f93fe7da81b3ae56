import json
from dataclasses import fields

from sqlimp.common import options
from sqlimp.common.settings import Settings, TextSettings


def test_every_declared_option_reaches_the_settings():
    declared = {*options.Options.__annotations__, *options.PredictOptions.__annotations__}
    in_parts = {*options.TextOptions.__annotations__, *options.ScoringOptions.__annotations__}
    assert declared - in_parts <= {each.name for each in fields(Settings)}


def test_options_that_are_none_leave_the_defaults():
    unset = dict.fromkeys(options.Options.__annotations__)
    assert Settings.parse(unset, options.Options) == Settings()


def test_todays_text_options_are_laid_over_stored_ones():
    then = TextSettings.parse({"delimiter": "tab", "null": "NA", "no_header": False, "where": "a"})
    stored = json.loads(json.dumps(then.as_options()))
    assert stored == {"delimiter": "tab", "null": ["NA"]}
    today = TextSettings.parse({"delimiter": ";", "null": None}).over(stored)
    assert (today.delimiter, today.nulls) == (";", ("NA",))
