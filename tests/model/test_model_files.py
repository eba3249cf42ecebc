"""Model files as users write them, and the mistakes that they make."""

import json
import pickle
import re

import pytest

from quasarfit.errors import ModelError
from quasarfit.model import (
    Component,
    Continuum,
    Model,
    Parameter,
    Ratio,
    load_model,
    preset_names,
    preset_text,
)
from quasarfit.schema import columns
from quasarfit.settings import Settings, make_settings

EXTENDS = 'extends = "default"\n'
BROAD = '[components.b]\nkind = "broad"\nlines = ["hbeta", "hgamma"]\n'
NARROW = '[components.n]\nkind = "narrow"\nlines = ["oiii5007", "oiii4959"]\n'
RECIPE = '[[measure.recipes]]\nline = "hbeta"\nlog_l0 = 44\na = 7\nb = 0.5\nc = 2\ncitation = "Me"\n'


@pytest.fixture
def load(tmp_path):
    def loaded(content, name="mine.toml"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_model(tmp_path / name)

    return loaded


def ratios(*entries):
    rows = (f'{{ line = "{line}", to = "{to}", {rest} }}' for line, to, rest in entries)
    return f"ratios = [{', '.join(rows)}]\n"


@pytest.mark.parametrize("name", preset_names())
def test_a_preset_survives_printing_extending_and_saving(name, load):
    model = load_model(name)
    assert model.name == name
    assert load(preset_text(name)) == model
    assert load(preset_text(name).replace("\n", "\r\n").encode("utf-8-sig")) == model
    assert load(model.model_dump_json(), "saved.json") == model
    assert pickle.loads(pickle.dumps(model)) == model
    extended = load(f'extends = "{name}"')
    assert extended.name == "mine"
    assert extended.model_copy(update={"name": name, "description": model.description}) == model
    settings = make_settings(name)
    assert Settings.model_validate(json.loads(settings.model_dump_json())) == settings
    assert len(columns(settings)) <= 999


def test_python_objects_make_the_same_model_as_a_file(load):
    text = ratios(("hgamma", "hbeta", "ratio = 0.4")) + "[continuum]\nslope = -1\n" + BROAD
    assert load(text + "fwhm = { start = 2000, min = 1000, max = 3000 }") == Model(
        name="mine",
        continuum=Continuum(slope=-1),
        components={
            "b": Component(
                kind="broad", lines=["hbeta", "hgamma"], fwhm=Parameter(start=2000, min=1000, max=3000)
            )
        },
        ratios=[Ratio(line="hgamma", to="hbeta", ratio=0.4)],
    )


def test_a_start_that_is_left_out_moves_inside_the_bounds(load):
    assert load(BROAD + "fwhm = { max = 2000 }").components["b"].fwhm == Parameter(
        start=2000, min=800, max=2000
    )


MISTAKES = [
    ("[contnuum]", "contnuum: unknown key (did you mean continuum?)"),
    (BROAD + "FWHM = 3000", "components.b.FWHM: unknown key (did you mean fwhm?)"),
    (BROAD + "fwhm = { mx = 5000 }", "components.b.fwhm.mx: unknown key (did you mean max?)"),
    (BROAD + 'loss = "chi2"', "components.b.loss: unknown key here (the model's own keys go above"),
    (BROAD + 'line = "hbeta"', "components.b.line: unknown key (did you mean lines?)"),
    ("[measure]\nluminosity = [2500]", "measure.luminosity: unknown key (did you mean luminosities?)"),
    ('[iron]\ntemplate = "bg92"', "iron.template: unknown key."),
    ('[iron]\nprofile = "voigt"', "iron.profile: unknown key here (it belongs in another table)"),
    (BROAD.replace(".b", ".fwhm") + "cont = 2", "components.fwhm.cont: unknown key (did you mean count?)"),
    (ratios(("hgamma", "hbeta", "ration = 1")) + BROAD, "ratios.1.ration: unknown key (did you mean ratio?)"),
    ('iron = "bg92"', "iron: expected a table."),
    (EXTENDS + '[components.hbeta]\nlines = "hbeta"', "components.hbeta.lines: expected a list in square"),
    (
        EXTENDS + "[components.hbeta]\ntie_fwhm = false",
        "components.hbeta.tie_fwhm: false removes a table or key",
    ),
    (BROAD + 'profile = "gauss"', "components.b.profile: Input should be 'gaussian'"),
    (BROAD.replace("hgamma", "hgama"), "no line is called 'hgama'; did you mean hgamma?"),
    (BROAD.replace("hbeta", "Hβ"), "components.b.lines.1: 'Hβ' cannot be a name"),
    (BROAD.replace("hgamma", "hbeta"), "components.b: lines names a line twice"),
    (BROAD.replace("components.b", "components.host"), "components.host: that name is taken"),
    (BROAD.replace("components.b", "components.curvature"), "components.curvature: that name is taken"),
    (BROAD + "fwhm = { min = 5000, max = 2000 }", "components.b.fwhm: min (5000) is above max (2000)"),
    (BROAD + "fwhm = { start = 100 }", "components.b.fwhm: start (100) is outside the bounds"),
    (BROAD + "fwhm = -300", "components.b: fwhm must lie between 1 and"),
    (BROAD + "fwhm = [1000, 5000]", "components.b.fwhm: expected a number, or a table"),
    (BROAD + "velocity = true", "components.b.velocity: expected a number, or a table"),
    (BROAD + "velocity = nan", "components.b.velocity.start: Input should be a finite number"),
    (BROAD + "count = 3\nmax_count = 2", "max_count (2) is below count (3)"),
    (BROAD + "count = 1000000", "components.b.count"),
    ("range = [7000, 4000]", "range: 7000 is not below 4000"),
    ("range = [400, 700]", "range.1"),
    ("masks = [5880, 5905]", "masks.1"),
    ("masks = [[5905, 5880]]", "masks: 5905 is not below 5880"),
    ('[continuum]\nkind = "none"', "the model holds nothing to fit"),
    ('[iron]\nuv = "none"\noptical = "none"', "iron: uv and optical are both"),
    ('extends = "defualt"', "extends: There is no preset 'defualt'"),
    (EXTENDS + "[components]\nhbta = false", "components.hbta: false removes a table"),
    (EXTENDS + "[components.hbta]\ncount = 1", "components.hbta.kind: Field required"),
    (EXTENDS + 'drop_lines = ["hbta"]', "drop_lines: no component holds 'hbta'"),
    (EXTENDS + "ratios = [3]", "ratios.1"),
    (EXTENDS + "[host]\nfwhm = { start = 5000 }", "host.fwhm: start (5000) is outside"),
    ("[lines]\nfex6374 = 6376.27", "lines.fex6374: no component holds this line"),
    (RECIPE + 'name = "hbeta_vp06"\nluminosity = "log_l5100"', "recipe hbeta_vp06: that name is taken"),
    (RECIPE + 'name = "My mass"\nluminosity = "log_l5100"', "recipe 'My mass': a name is"),
    (RECIPE + 'name = "mine"\nluminosity = "hbeta_broad_flux"', "luminosity is a column such as"),
    ("name = unquoted", "is not a valid TOML model: Invalid value (at line 1"),
    ("loss = 'chi2'".encode("utf-16"), "UTF-8"),
    ("#" * 1_000_001, "over 1,000,000 bytes"),
]
IDLE = [
    (BROAD + 'tie_fwhm = "b"', "components.b.tie_fwhm: a tie to itself does nothing"),
    (
        BROAD + 'tie_fwhm = "iron"',
        "components.b.tie_fwhm: does nothing because the model has no component 'iron'",
    ),
    (BROAD + 'tie_velocity = "n"\n' + NARROW + "count = 0", "components.b.tie_velocity: does nothing"),
    (BROAD + 'tie_velocity = "n"\n' + NARROW + 'tie_velocity = "b"', "the ties form a circle"),
    (
        NARROW + BROAD + 'tie_velocity = "n"\nvelocity = { max = 50 }',
        "components.b.velocity: does nothing while",
    ),
    (EXTENDS + "[balmer]\nfwhm = 2000", 'balmer.fwhm: does nothing while tie_fwhm = "iron"'),
    (EXTENDS + 'iron = false\n[balmer]\ntie_fwhm = "iron"', "balmer.tie_fwhm: does nothing"),
    ("[iron]\n" + BROAD + 'follows = "iron"', "components.b.follows: does nothing"),
    (NARROW + BROAD + 'follows = "n"\nvelocity = 0\nfwhm = 3000', "components.b.follows: does nothing while"),
    (BROAD + "h3 = 0.1", 'components.b.h3: does nothing unless profile = "gauss_hermite"'),
    (BROAD + 'profile = "lorentzian"\nlorentz = 0.5', "components.b.lorentz: does nothing"),
    (BROAD + "fwhm = { min = 900, max = 900, prior = 0.1 }", "components.b.fwhm.prior: does nothing"),
    ('[continuum]\nkind = "linear"\nslope = -1', 'continuum.slope: does nothing with kind = "linear"'),
    (EXTENDS + '[continuum]\nkind = "linear"\nslope = { max = 0 }', "continuum.slope: does nothing"),
    ("[continuum]\nbreak_wave = 4000", "continuum.break_wave: does nothing"),
    ('[continuum]\nkind = "none"\ncurvature = [0.1]\n' + BROAD, "continuum.curvature: does nothing"),
    ("[continuum]\nslope = -1\n[balmer]\nprior = [0.1, 0.1]", "balmer.prior: does nothing"),
    ('[iron]\nuv = "none"\noptical = "atomic"\nflexibility = 0.2', "iron.flexibility: does nothing"),
    ('[host]\nmedium = "air"', "host.medium: does nothing"),
    (
        ratios(("hbeta", "oiii5007", "ratio = 1")) + BROAD + NARROW,
        "ratios.1: does nothing because no component",
    ),
    (ratios(("hbeta", "hbeta", "ratio = 1")) + BROAD, "ratios.1: does nothing"),
    (
        ratios(("hgamma", "hbeta", 'ratio = 1, component = "n"')) + BROAD + NARROW,
        "no component called n holds",
    ),
    (ratios(("hgamma", "hbeta", "ratio = 1")) + 'drop_lines = ["hbeta"]\n' + BROAD, "ratios.1: does nothing"),
    (EXTENDS + ratios(("civ", "hbeta", "ratio = 1")), "ratios.1: does nothing"),
    (
        EXTENDS + ratios(("oiii4595", "oiii5007", "ratio = false")),
        "ratios.1: does nothing because the preset has no ratio between oiii4595 and oiii5007",
    ),
    (ratios(*[("hgamma", "hbeta", "ratio = 1")] * 2) + BROAD, "hgamma is already tied"),
    (ratios(("hgamma", "hbeta", "ratio = 1"), ("hbeta", "hgamma", "ratio = 1")) + BROAD, "form a circle"),
    (
        ratios(("hgamma", "hbeta", "ratio = 1"), ("hbeta", "hgamma", "ratio = 2, scatter = 0.1")) + BROAD,
        "ratios.2: does nothing because another ratio fixes",
    ),
]


@pytest.mark.parametrize(("text", "message"), MISTAKES + IDLE, ids=[row[1] for row in MISTAKES + IDLE])
def test_a_mistake_is_an_error_that_names_the_file_and_the_place(text, message, load):
    with pytest.raises(ModelError, match=rf"mine\.toml.*{re.escape(message)}"):
        load(text)


def test_a_name_that_is_no_preset_and_no_file_lists_the_presets():
    with pytest.raises(ModelError, match=r"neither a model file nor a preset \(default, "):
        load_model("sheap")


def test_a_tilde_that_is_nobodys_home_is_part_of_a_name(load, tmp_path):
    assert load('[templates.mine]\nfile = "~iron copy.txt"').files == [tmp_path / "~iron copy.txt"]
    with pytest.raises(ModelError, match="neither a model file nor a preset"):
        load_model("~my model.toml")


def test_a_recipe_needs_its_luminosity(load):
    model = load(BROAD + RECIPE + 'name = "mine"\nluminosity = "log_l4200"')
    with pytest.raises(ModelError, match="no column log_l4200"):
        columns(make_settings(model))


def test_extending_changes_only_what_is_written(load):
    default, model = load_model(), load(EXTENDS + "[components.hbeta]\nfwhm = { max = 3000 }")
    changed = default.components["hbeta"].fwhm.model_copy(update={"start": 3000, "max": 3000})
    hbeta = default.components["hbeta"].model_copy(update={"fwhm": changed})
    assert model.components == default.components | {"hbeta": hbeta}
    assert (model.iron, model.host, model.ratios) == (default.iron, default.host, default.ratios)


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("iron = false", lambda m: not m.iron.enabled and m.balmer.enabled and not m.balmer.tie_fwhm),
        ("[iron]\nenabled = false", lambda m: not m.iron.enabled and not m.balmer.tie_velocity),
        ("[components]\nhalpha = false", lambda m: not m.components["hbeta"].follows),
        ("[components.outflow]\ncount = 0", lambda m: m.components["outflow"].most == 0),
        ("[components.hbeta]\ncount = 1", lambda m: m.components["hbeta"].most == 1),
        ("[components.hbeta]\nmax_count = 1", lambda m: m.components["hbeta"].count == 1),
        ('[components.hbeta]\ntie_fwhm = "halpha"', lambda m: m.components["hbeta"].tie_fwhm == "halpha"),
        ("[components.hbeta]\nfwhm = { prior = false }", lambda m: m.components["hbeta"].fwhm.prior is None),
        ("[components.hbeta]\nfwhm = { min = 900, max = 900 }", lambda m: m.components["hbeta"].fwhm.fixed),
        ("[balmer]\ntie_fwhm = false\nfwhm = 2000", lambda m: m.balmer.fwhm.start == 2000),
        ('[continuum]\nkind = "linear"', lambda m: m.continuum.slope.prior is None and not m.balmer.prior),
        ('[continuum]\nkind = "none"', lambda m: not m.continuum.curvature),
        ("[continuum]\ncurvature = false", lambda m: not m.continuum.curvature),
        ('drop_lines = ["oiii4959"]', lambda m: all(ratio.line != "oiii4959" for ratio in m.ratios)),
        ("ratios = false", lambda m: not m.ratios),
        ("clip = false", lambda m: not m.clip),
        (
            ratios(("nii6548", "nii6583", "ratio = false")),
            lambda m: all(r.line != "nii6548" for r in m.ratios),
        ),
    ],
)
def test_what_a_change_leaves_idle_in_the_preset_goes_quietly(text, holds, load):
    model = load(EXTENDS + text)
    assert holds(model)
    assert Model.model_validate_json(model.model_dump_json()) == model


def test_a_ratio_replaces_the_presets_only_where_it_acts(load):
    def oiii(*entries):
        model = load(EXTENDS + ratios(*entries))
        return {name: r.ratio for r in model.ratios if r.line[:4] == "oiii" for name in model.holders(r)}

    assert oiii(("oiii5007", "oiii4959", "ratio = 3")) == {"narrow_high": 3, "outflow": 3}
    only_outflow = ("oiii4959", "oiii5007", 'ratio = 0.3, component = "outflow"')
    assert oiii(only_outflow) == {"narrow_high": 0.335, "outflow": 0.3}


def test_a_mapping_may_mix_keys_and_objects_and_is_left_as_it_was():
    wind = Component(kind="wind", lines=["civ"])
    given = {"extends": "sheap-civ", "host": False, "components": {"wind": wind}}
    assert load_model(given).components.keys() == {"broad", "wind"}
    assert given == {"extends": "sheap-civ", "host": False, "components": {"wind": wind}}
