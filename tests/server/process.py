"""The real `mdoc` executable, as an operator runs it."""

import subprocess
import sysconfig
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

MDOC = Path(sysconfig.get_path("scripts"), "mdoc")


def mdoc(*arguments, env=None):
    done = subprocess.run([MDOC, *arguments], env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


@contextmanager
def started(*options, env=None):
    """`mdoc server run` on a free port. Gives the process and its address."""
    command = [MDOC, "server", "run", "--port", "0", *options]
    with subprocess.Popen(
        command, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            line = process.stdout.readline()
            assert line, process.stderr.read()
            yield process, line.split()[-1]
        finally:
            process.terminate()
            errors = process.communicate(timeout=300)[1]
    assert "Traceback" not in errors


def self_signed(certificate_file, key_file):
    """For 127.0.0.1. The two may be one file."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name, day = x509.Name.from_rfc4514_string("CN=test"), timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    certificate_file.write_bytes(certificate.public_bytes(pem))
    with key_file.open("ab") as file:
        file.write(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
