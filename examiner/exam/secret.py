"""The secret from which a contest's arrangements are drawn."""

import hashlib
import unicodedata

from examiner.errors import Refusal
from examiner.settings import AnyPath, as_path

_MOST_CHARACTERS = 65536


def read_secret(path: AnyPath) -> bytes:
    """The file's words, so that line endings, a byte-order mark or split accents change no exam."""
    try:
        with as_path(path, "a secret file").open(encoding="utf-8-sig") as file:
            text = file.read(_MOST_CHARACTERS + 1)
    except OSError as error:
        raise Refusal(f"Cannot read the secret file {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        text = ""
    if not text.strip() or "\0" in text or len(text) > _MOST_CHARACTERS:
        raise Refusal(
            f"The secret file {path} must hold UTF-8 text of 1 to {_MOST_CHARACTERS} characters. "
            'Make one with: python -c "import secrets; print(secrets.token_hex())" > secret.txt'
        )
    return unicodedata.normalize("NFC", " ".join(text.split())).encode()


def secret_fingerprint(secret: bytes) -> str:
    """Slow on purpose: the fingerprint is published, and must not make guessing cheap."""
    return hashlib.pbkdf2_hmac("sha256", secret, b"glass-examiner", 200_000).hex()[:16]
