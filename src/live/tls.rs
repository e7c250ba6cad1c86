//! Which servers lagsim trusts, and what it says when it does not.

use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};

use crate::error::Problem;

pub type Certificates = Vec<CertificateDer<'static>>;
/// A client's certificate chain and its key, for mutual TLS.
pub type Identity = (Certificates, PrivateKeyDer<'static>);

#[expect(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but builds with a C compiler alone"
)]
pub fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// The system's certificate authorities, or those in the file that `SSL_CERT_FILE` names.
pub fn system_authorities() -> Certificates {
    rustls_native_certs::load_native_certs().certs
}

pub fn client(
    trusted: Certificates,
    identity: Option<Identity>,
    checks_names: bool,
) -> Result<Arc<ClientConfig>, Problem> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(trusted);
    let chain = WebPkiServerVerifier::builder_with_provider(Arc::new(roots), provider())
        .build()
        .map_err(|_| {
            Problem::new(
                "there is no certificate to trust",
                "give the cluster's CA certificate in ssl.truststore.location",
            )
        })?;
    let verifier: Arc<dyn ServerCertVerifier> =
        if checks_names { chain } else { Arc::new(AnyName(chain)) };
    let config = ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .and_then(|builder| {
            let builder = builder.dangerous().with_custom_certificate_verifier(verifier);
            match identity {
                Some((chain, key)) => builder.with_client_auth_cert(chain, key),
                None => Ok(builder.with_no_client_auth()),
            }
        });
    config.map(Arc::new).map_err(|error| {
        Problem::new(format!("the keystore cannot be used: {error}"), "check that its key belongs to its first certificate, and that the certificate is of X.509 version 3")
    })
}

/// Explains a TLS error. `server` is a name like `the broker at kafka-1:9093`, and `how_to_trust` says where
/// to put a CA's certificate.
pub fn problem(error: &rustls::Error, server: &str, how_to_trust: &str) -> Problem {
    use CertificateError::{
        BadSignature, Expired, ExpiredContext, NotValidForName, NotValidForNameContext,
        UnknownIssuer,
    };
    let (what, fix) = match error {
        rustls::Error::InvalidCertificate(UnknownIssuer | BadSignature) => {
            ("has a certificate that no trusted authority signed".to_owned(), how_to_trust)
        }
        rustls::Error::InvalidCertificate(NotValidForName | NotValidForNameContext { .. }) => (
            "has a certificate for another name".to_owned(),
            "use a name that the certificate lists as a subject alternative name; a name in its CN alone does not count",
        ),
        rustls::Error::InvalidCertificate(Expired | ExpiredContext { .. }) => (
            "has a certificate that has expired".to_owned(),
            "renew the certificate, or check this machine's clock",
        ),
        rustls::Error::InvalidCertificate(why) => (
            format!("has a certificate that cannot be used: {why}"),
            "give the server an X.509 version 3 certificate that is signed by a CA, and is no CA itself",
        ),
        rustls::Error::AlertReceived(alert) => (
            format!("ended the TLS handshake with the alert {alert:?}"),
            "if the server asks for mutual TLS, give a certificate that it trusts in ssl.keystore.location",
        ),
        other => (
            format!("does not speak TLS: {other}"),
            "check the port, and whether the server uses TLS there",
        ),
    };
    Problem::new(format!("{server} {what}"), fix)
}

/// Checks a certificate's chain and dates, but not its names, as Kafka's clients do when
/// `ssl.endpoint.identification.algorithm` is empty.
#[derive(Debug)]
struct AnyName(Arc<WebPkiServerVerifier>);

impl ServerCertVerifier for AnyName {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        // rustls checks the name last, so this error means that all else holds.
        match self.0.verify_server_cert(certificate, intermediates, name, ocsp, now) {
            Err(rustls::Error::InvalidCertificate(
                CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
            )) => Ok(ServerCertVerified::assertion()),
            other => other,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.0.verify_tls12_signature(message, certificate, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.0.verify_tls13_signature(message, certificate, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_verify_schemes()
    }
}
