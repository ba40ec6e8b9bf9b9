import pytest

from toolnexus_runtime.tools.redaction import redact


@pytest.mark.parametrize(
    ("secret", "text", "as_error", "as_data"),
    [
        ("admin", '{"is_admin": true, "admin": 1}', None, None),
        ("admin", "administrators only", None, None),
        ("demo", "no demo project", "no *** project", None),
        ("1234", '{"id": 51234, "n": 1234}', '{"id": 51234, "n": ***}', None),
        ("admin", '{"password": "admin"}', '{"password": "***"}', '{"password": "***"}'),
        ("admin", "/users?key=admin&page=2", "/users?key=***&page=2", "/users?key=***&page=2"),
        ("admin", r"bad:\nadmin, bad%20admin", r"bad:\n***, bad%20***", None),
        ("sk_live_4eC39", "xsk_live_4eC39x", "x***x", "x***x"),
        ("a/b+c=d/e+f", r"a%2Fb%2Bc%3Dd%2Fe%2Bf a\/b+c=d\/e+f", "*** ***", "*** ***"),
    ],
)
def test_a_secret_is_masked_and_ordinary_data_is_not(secret, text, as_error, as_data):
    assert redact(text, [secret]) == (as_error or text)
    assert redact(text, [secret], is_data=True) == (as_data or text)
