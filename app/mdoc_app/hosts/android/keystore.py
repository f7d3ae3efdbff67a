"""A key in the Android Keystore, which works only just after the phone's owner has proved who they are."""

from mdoc.errors import MdocError
from mdoc.language import N_, tr
from mdoc.records.vault.keys import WrongSecret
from mdoc_app.hosts.android import java

_PROVIDER, _ALIAS, _CIPHER = "AndroidKeyStore", "mdoc-store", "AES/GCM/NoPadding"
_LOST = N_("the screen lock no longer opens mDOC: use the passphrase")
_NONCE_BYTES, _TAG_BITS = 12, 128
_VALID_S = 30  # after the screen lock was last passed


class PhoneKeystore:
    def wrap(self, key: bytes) -> bytes:
        """Encrypt `key` under a new Keystore key, since removing the screen lock destroys the old one."""
        properties = java.KeyProperties
        with java.failing_as(MdocError, tr("the phone's keystore refused: check that it has a screen lock")):
            spec = (
                java.KeySpecBuilder(_ALIAS, properties.PURPOSE_ENCRYPT | properties.PURPOSE_DECRYPT)
                .setBlockModes(java.String(properties.BLOCK_MODE_GCM))
                .setEncryptionPaddings(java.String(properties.ENCRYPTION_PADDING_NONE))
                .setKeySize(256)
                .setUserAuthenticationRequired(True)
                .setUserAuthenticationValidityDurationSeconds(_VALID_S)
            )
            generator = java.KeyGenerator.getInstance(properties.KEY_ALGORITHM_AES, _PROVIDER)
            generator.init(java.seen_as(java.AlgorithmParameterSpec, spec.build()))
            cipher = java.Cipher.getInstance(_CIPHER)
            cipher.init(java.Cipher.ENCRYPT_MODE, java.seen_as(java.Key, generator.generateKey()))
            return java.as_bytes(cipher.getIV()) + java.as_bytes(cipher.doFinal(java.array(key)))

    def unwrap(self, wrapped: bytes) -> bytes:
        nonce, sealed = java.array(wrapped[:_NONCE_BYTES]), java.array(wrapped[_NONCE_BYTES:])
        with java.failing_as(WrongSecret, tr(_LOST)):
            keys = java.KeyStore.getInstance(_PROVIDER)
            keys.load(java.NULL, java.NULL)
            if (key := keys.getKey(_ALIAS, java.NULL)) is None:
                raise WrongSecret(tr(_LOST))
            cipher = java.Cipher.getInstance(_CIPHER)
            cipher.init(
                java.Cipher.DECRYPT_MODE,
                java.seen_as(java.Key, key),
                java.seen_as(java.AlgorithmParameterSpec, java.GCMParameterSpec(_TAG_BITS, nonce)),
            )
            return java.as_bytes(cipher.doFinal(sealed))
