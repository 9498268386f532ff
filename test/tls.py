"""A self-signed certificate for a server on loopback."""

import ssl
import subprocess


def certificate(folder):
    """Return the files of the certificate and of its key."""
    files = folder / "cert.pem", folder / "key.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    names = ["-subj", "/CN=gpu-host", "-addext", "subjectAltName=IP:127.0.0.1"]
    outputs = ["-out", files[0], "-keyout", files[1]]
    subprocess.run([*command.split(), *names, *outputs], check=True, capture_output=True)
    return files


def server_context(certificate_file, key_file):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate_file, key_file)
    return context
