//! Certificates and keys from a JKS, PKCS12 or PEM store. The format is recognised by the content, since a
//! `.jks` file is often PKCS12.

use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use p12_keystore::{KeyStoreEntry, Pkcs12ImportPolicy};
use regex_lite::Regex;
use rustls::pki_types::PrivateKeyDer;

use crate::error::Problem;
use crate::live::tls::{Certificates, Identity};

const JKS: [u8; 4] = [0xfe, 0xed, 0xfe, 0xed];
/// The first byte of a DER sequence, and so of a PKCS12 store.
const PKCS12: u8 = 0x30;
const MOST_BYTES: u64 = 1 << 24;

pub struct Store {
    name: String,
    bytes: Vec<u8>,
}

impl Store {
    pub fn open(file: &str) -> Result<Store, Problem> {
        let mut bytes = Vec::new();
        std::fs::File::open(file)
            .and_then(|file| file.take(MOST_BYTES).read_to_end(&mut bytes))
            .map_err(|error| {
                Problem::new(
                    format!("cannot read the store {file}: {error}"),
                    "check the path, which is relative to the current folder",
                )
            })?;
        Ok(Store { name: format!("the store {file}"), bytes })
    }

    pub fn inline(key: &str, pem: &str) -> Store {
        Store { name: format!("the value of {key}"), bytes: pem.into() }
    }

    /// Joins two PEM files into one store.
    pub fn and(self, other: Store) -> Store {
        Store { bytes: [self.bytes, other.bytes].concat(), ..self }
    }

    pub fn certificates(&self, password: Option<&str>) -> Result<Certificates, Problem> {
        let found: Vec<Vec<u8>> = if self.bytes.starts_with(&JKS) {
            let store = self.as_jks(password)?;
            let entries = store
                .aliases()
                .into_iter()
                .filter_map(|alias| store.get_trusted_certificate_entry(&alias).ok());
            entries.map(|entry| entry.certificate.content).collect()
        } else if self.bytes.first() == Some(&PKCS12) {
            // Any other policy passes over the certificates of a store that OpenSSL made.
            let store = self.as_pkcs12(password, Pkcs12ImportPolicy::Raw)?;
            let certificate = |(_, entry): (_, &KeyStoreEntry)| match entry {
                KeyStoreEntry::Certificate(certificate) => Some(certificate.as_der().to_vec()),
                _ => None,
            };
            store.entries().filter_map(certificate).collect()
        } else {
            self.pem_blocks("CERTIFICATE")
        };
        if found.is_empty() {
            return Err(self.lacks("certificate"));
        }
        Ok(found.into_iter().map(Into::into).collect())
    }

    pub fn identity(
        &self,
        password: Option<&str>,
        key_password: Option<&str>,
    ) -> Result<Identity, Problem> {
        let key_password = key_password.or(password).unwrap_or_default();
        let locked = || {
            Problem::new(
                format!("the key in {} cannot be decrypted", self.name),
                "check ssl.key.password; a PEM key must be plain, or PKCS8 under AES",
            )
        };
        let (chain, key): (Vec<Vec<u8>>, Vec<u8>) = if self.bytes.starts_with(&JKS) {
            let store = self.as_jks(password)?;
            let alias = store
                .aliases()
                .into_iter()
                .filter(|alias| store.is_private_key_entry(alias))
                .min()
                .ok_or_else(|| self.lacks("private key"))?;
            let entry = store
                .get_private_key_entry(&alias, key_password.as_bytes())
                .map_err(|_| locked())?;
            (
                entry
                    .certificate_chain
                    .into_iter()
                    .map(|certificate| certificate.content)
                    .collect(),
                entry.private_key,
            )
        } else if self.bytes.first() == Some(&PKCS12) {
            let store = self.as_pkcs12(password, Pkcs12ImportPolicy::Strict)?;
            let (_, entry) = store.private_key_chain().ok_or_else(|| self.lacks("private key"))?;
            (
                entry.certs().iter().map(|certificate| certificate.as_der().to_vec()).collect(),
                entry.key().as_der().to_vec(),
            )
        } else if let Some(encrypted) = self.pem_blocks("ENCRYPTED PRIVATE KEY").first() {
            let key = pkcs8::EncryptedPrivateKeyInfoRef::try_from(&encrypted[..])
                .and_then(|key| key.decrypt(key_password))
                .map_err(|_| locked())?;
            (self.pem_blocks("CERTIFICATE"), key.as_bytes().to_vec())
        } else {
            let key = self
                .pem_blocks("(?:RSA |EC )?PRIVATE KEY")
                .pop()
                .ok_or_else(|| self.lacks("private key"))?;
            (self.pem_blocks("CERTIFICATE"), key)
        };
        Ok((
            chain.into_iter().map(Into::into).collect(),
            PrivateKeyDer::try_from(key).map_err(|_| locked())?,
        ))
    }

    /// As in Java, a JKS store's password only checks the store's integrity, and may be left out.
    fn as_jks(&self, password: Option<&str>) -> Result<jks::KeyStore, Problem> {
        let mut store = jks::KeyStore::new();
        match store.load(&self.bytes[..], password.unwrap_or_default().as_bytes()) {
            Err(jks::KeyStoreError::InvalidDigest) if password.is_none() => Ok(store),
            loaded => loaded.map(|()| store).map_err(|_| self.does_not_open()),
        }
    }

    fn as_pkcs12(
        &self,
        password: Option<&str>,
        policy: Pkcs12ImportPolicy,
    ) -> Result<p12_keystore::KeyStore, Problem> {
        p12_keystore::KeyStore::from_pkcs12(&self.bytes, password.unwrap_or_default(), policy)
            .map_err(|_| self.does_not_open())
    }

    /// The decoded PEM blocks with this `label`.
    /// A PEM parser would need line ends, which a properties value has lost.
    fn pem_blocks(&self, label: &str) -> Vec<Vec<u8>> {
        let block = Regex::new(&format!("-----BEGIN {label}-----([^-]*)-----END"))
            .expect("the pattern is valid");
        let text = String::from_utf8_lossy(&self.bytes);
        block
            .captures_iter(&text)
            .filter_map(|found| {
                BASE64_STANDARD.decode(String::from_iter(found[1].split_whitespace())).ok()
            })
            .collect()
    }

    fn lacks(&self, what: &str) -> Problem {
        Problem::new(
            format!("{} holds no {what} that lagsim can read", self.name),
            "give a JKS, PKCS12 or PEM store, and check that the truststore and the keystore are not swapped",
        )
    }

    fn does_not_open(&self) -> Problem {
        Problem::new(
            format!("{} does not open: its password is wrong, or the file is damaged", self.name),
            "check ssl.truststore.password or ssl.keystore.password",
        )
    }
}
