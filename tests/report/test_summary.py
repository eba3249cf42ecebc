import math

import pytest
from report.made_up import made_up_failure, made_up_result

from quasarfit.report.summary import with_error


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (4512.3, 131.0, "4510 ± 130"),
        (44.2134, 0.0123, "44.213 ± 0.012"),
        (-0.2, 35.0, "0 ± 35"),
        (45.0234, 0.00999, "45.023 ± 0.010"),
        (1.432e-14, 3.1e-16, "(1.432 ± 0.031)e-14"),
        (12345.6, math.nan, "12346"),
        (0.200134, None, "0.20013"),
        (0.0, 0.0, "0"),
        (math.nan, 1.0, "–"),
        (None, None, "–"),
    ],
)
def test_a_value_is_rounded_to_its_error(value, error, text):
    assert with_error(value, error) == text


def test_text_gives_the_main_measurements_and_explains_the_flags():
    text = repr(made_up_result(size=76, flags="not_dereddened"))
    for expected in (
        "quasar",
        "z = 0.2000",
        "1 broad + host",
        "8.310 ± 0.040",
        "4510 ± 130",
        "Galactic dust",
    ):
        assert expected in text
    assert "nan" not in text
    assert "1350" not in text


def test_a_failure_gives_its_reason():
    failure = made_up_failure("lost")
    assert repr(failure) == "lost\nfailed: The file is truncated."
    assert "The file is truncated." in failure._repr_html_()


def test_an_id_stays_text():
    result = made_up_result("<script>\x1b[2J", size=76)
    assert "<script>" not in result._repr_html_()
    assert "&lt;script&gt;" in result._repr_html_()
    assert "\x1b" not in repr(result)
