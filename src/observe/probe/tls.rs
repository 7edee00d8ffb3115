//! Which servers to trust, and how to prove who we are.
//!
//! Beside what the web's rules allow, an authority that the user gave vouches for two kinds of certificate that are
//! common around Redis: itself, and one that names no host, as those of Redis's own `gen-test-certs.sh` do.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::WebPkiSupportedAlgorithms;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, SignatureVerificationAlgorithm, UnixTime};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, InconsistentKeys, RootCertStore, SignatureScheme};
use x509_cert::der::oid::AssociatedOid;
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::SubjectAltName;
use x509_cert::{Certificate, Version};

use crate::error::{Error, Problem, Result};

/// PEM files for `rediss://`.
#[derive(Debug, Clone, Default)]
pub(crate) struct TlsFiles {
    /// In place of the system's authorities.
    pub authority: Option<PathBuf>,
    /// The client's certificate and its key.
    pub identity: Option<(PathBuf, PathBuf)>,
}

#[derive(Debug)]
struct Verifier {
    /// `None` for `#insecure`.
    by_the_web: Option<Arc<WebPkiServerVerifier>>,
    given_authorities: Vec<CertificateDer<'static>>,
    /// The host that the user named. A cluster announces addresses, while all its nodes' certificates have this name.
    given_host: ServerName<'static>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl TlsFiles {
    pub(super) fn config(&self, given_host: ServerName<'static>, is_insecure: bool) -> Result<Arc<ClientConfig>> {
        #[allow(
            deprecated,
            reason = "it lacks only post-quantum key exchange, and the other provider is slow to build"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let given_authorities = self.authority.as_deref().map(certificates).transpose()?.unwrap_or_default();
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(match &self.authority {
            None if !is_insecure => rustls_native_certs::load_native_certs().certs,
            _ => given_authorities.clone(),
        });
        let by_the_web = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone()).build();
        let no_authority =
            |_| Problem::new("there is no authority to check the server by", "give its certificate").at("--cacert");
        let by_the_web = if is_insecure { None } else { Some(by_the_web.map_err(no_authority)?) };
        let verifier = Verifier {
            by_the_web,
            given_authorities,
            given_host,
            algorithms: provider.signature_verification_algorithms,
        };
        let builder = ClientConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions();
        let builder = builder.expect("ring has them").dangerous().with_custom_certificate_verifier(Arc::new(verifier));
        let Some((certificate, key)) = &self.identity else { return Ok(builder.with_no_client_auth().into()) };
        let bad_key = |what: &str, fix: &str| Problem::new(what, fix).at(key.display());
        let private = PrivateKeyDer::from_pem_slice(&read(key)?)
            .ok()
            .and_then(|it| provider.key_provider.load_private_key(it).ok());
        let private = private.ok_or_else(|| {
            bad_key("this is not a private key that can be used", "give it as PEM, with no passphrase")
        })?;
        // Only the server reads the certificate, so it may be of version 1.
        let identity = CertifiedKey::new(certificates(certificate)?, private);
        if identity.keys_match() == Err(InconsistentKeys::KeyMismatch.into()) {
            return Err(bad_key("this is not the key of the certificate", "give the two of one pair"));
        }
        Ok(builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity))).into())
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(Error::io("read", path))
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let certificates = CertificateDer::pem_slice_iter(&read(path)?).collect::<Result<Vec<_>, _>>();
    let problem = || Problem::new("this holds no certificate", "give a PEM file").at(path.display());
    certificates.ok().filter(|certificates| !certificates.is_empty()).ok_or_else(problem)
}

/// Whether one of the `algorithms` finds that the holder of `signer` signed `message`.
fn has_signed(
    signer: &Certificate,
    algorithms: &[&dyn SignatureVerificationAlgorithm],
    message: &[u8],
    signature: &[u8],
) -> bool {
    let key = signer.tbs_certificate.subject_public_key_info.subject_public_key.raw_bytes();
    algorithms.iter().any(|algorithm| algorithm.verify_signature(key, message, signature).is_ok())
}

impl Verifier {
    fn is_vouched_for(&self, der: &CertificateDer, now: UnixTime) -> Option<bool> {
        let certificate = Certificate::from_der(der).ok()?;
        let content = &certificate.tbs_certificate;
        let [from, to] =
            [content.validity.not_before, content.validity.not_after].map(|it| it.to_unix_duration().as_secs());
        let has_other_names = content.extensions.iter().flatten().any(|it| it.extn_id == SubjectAltName::OID);
        let mut common_names =
            content.subject.0.iter().flat_map(|part| part.0.iter()).filter(|it| it.oid == COMMON_NAME);
        let is_another_host =
            |name: &[u8]| name.contains(&b'.') && !name.eq_ignore_ascii_case(self.given_host.to_str().as_bytes());
        let names_a_host = has_other_names || common_names.any(|name| is_another_host(name.value.value()));
        let (signed, signature) = (content.to_der().ok()?, certificate.signature.raw_bytes());
        let mut authorities =
            self.given_authorities.iter().filter_map(|authority| Certificate::from_der(authority).ok());
        let is_signed = authorities.any(|authority| has_signed(&authority, self.algorithms.all, &signed, signature));
        let is_given = self.given_authorities.iter().any(|authority| authority == der);
        Some((from..=to).contains(&now.as_secs()) && (is_given || is_signed && !names_a_host))
    }

    /// The web's rules do not read a certificate of version 1, even for its key. `None` for any other.
    fn verify_by_version_1(
        &self,
        message: &[u8],
        der: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Option<Verified> {
        let certificate = Certificate::from_der(der).ok().filter(|it| it.tbs_certificate.version == Version::V1)?;
        let mut of_scheme = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        let is_right =
            of_scheme.any(|(_, algorithms)| has_signed(&certificate, algorithms, message, signed.signature()));
        Some(if is_right {
            Ok(HandshakeSignatureValid::assertion())
        } else {
            Err(CertificateError::BadSignature.into())
        })
    }
}

type Verified = Result<HandshakeSignatureValid, rustls::Error>;

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        host: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let Some(by_the_web) = &self.by_the_web else { return Ok(ServerCertVerified::assertion()) };
        if self.is_vouched_for(certificate, now) == Some(true) {
            return Ok(ServerCertVerified::assertion());
        }
        let verify = |host| by_the_web.verify_server_cert(certificate, intermediates, host, ocsp, now);
        verify(&self.given_host).or_else(|_| verify(host))
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Verified {
        self.verify_by_version_1(message, certificate, signed)
            .unwrap_or_else(|| rustls::crypto::verify_tls12_signature(message, certificate, signed, &self.algorithms))
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Verified {
        self.verify_by_version_1(message, certificate, signed)
            .unwrap_or_else(|| rustls::crypto::verify_tls13_signature(message, certificate, signed, &self.algorithms))
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
