//! Makes and renews the gate's own certificate authority and serving certificate.
//!
//! A new authority is first only trusted, beside the old one. It signs the serving certificate once the API server
//! has had time to learn of it, so that no call meets a certificate that it does not trust.

use jiff::{SignedDuration, Timestamp};
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use x509_parser::{extensions::GeneralName, pem::Pem};

use crate::time::Saturating;

/// The contents of the Secret, as PEM.
#[derive(Clone, Default, PartialEq)]
pub struct Material {
    /// The trusted authorities, newest first.
    pub authorities: String,
    pub authority_key: String,
    pub certificate: String,
    pub key: String,
}

pub struct Policy {
    pub host: String,
    /// Of a serving certificate. An authority lives four times as long. Each is renewed halfway.
    pub lifetime: SignedDuration,
}

/// What matters of the first certificate in a PEM text.
pub struct Facts {
    pub expires: Timestamp,
    subject: String,
    issuer: String,
    hosts: Vec<String>,
}

impl Facts {
    pub fn of(pem: &str) -> Option<Self> {
        let pem = Pem::iter_from_buffer(pem.as_bytes()).next()?.ok()?;
        let certificate = pem.parse_x509().ok()?;
        let names = certificate
            .subject_alternative_name()
            .ok()
            .flatten()
            .into_iter()
            .flat_map(|names| &names.value.general_names);
        Some(Self {
            expires: Timestamp::from_second(certificate.validity().not_after.timestamp()).ok()?,
            subject: certificate.subject().to_string(),
            issuer: certificate.issuer().to_string(),
            hosts: names
                .filter_map(|name| {
                    if let GeneralName::DNSName(host) = name {
                        Some((*host).to_owned())
                    } else {
                        None
                    }
                })
                .collect(),
        })
    }
}

impl Policy {
    /// The material with whatever is due renewed. `is_published` says that the API server has its authorities.
    pub fn renew(
        &self,
        mut material: Material,
        is_published: bool,
        now: Timestamp,
    ) -> Result<Material, rcgen::Error> {
        const END: &str = "-----END CERTIFICATE-----";
        let authority_life = self.lifetime.saturating_mul(4);
        let authority = Facts::of(&material.authorities)
            .filter(|_| KeyPair::from_pem(&material.authority_key).is_ok());
        let serving = Facts::of(&material.certificate)
            .filter(|it| it.hosts.contains(&self.host) && KeyPair::from_pem(&material.key).is_ok());
        let serving = serving.filter(|it| it.expires > now && authority.is_some());

        let is_due = if let Some(authority) =
            authority.filter(|it| it.expires > now.plus(share(authority_life, 2)))
        {
            let age = now.duration_since(authority.expires.minus(authority_life));
            let is_known =
                is_published && age >= share(self.lifetime, 4).min(SignedDuration::from_mins(5));
            serving.is_none_or(|it| {
                if it.issuer == authority.subject {
                    it.expires <= now.plus(share(self.lifetime, 2))
                } else {
                    is_known
                }
            })
        } else {
            let previous = material
                .authorities
                .split_inclusive(END)
                .next()
                .filter(|_| serving.is_some())
                .unwrap_or_default();
            let key = KeyPair::generate()?;
            material.authorities = format!(
                "{}{previous}\n",
                authority_params(now, authority_life)
                    .self_signed(&key)?
                    .pem()
            );
            material.authority_key = key.serialize_pem();
            serving.is_none()
        };
        if is_due {
            let issuer = Issuer::from_ca_cert_pem(
                &material.authorities,
                KeyPair::from_pem(&material.authority_key)?,
            )?;
            let mut params = valid_for(
                CertificateParams::new([self.host.clone()])?,
                now,
                self.lifetime,
            );
            params
                .distinguished_name
                .push(DnType::CommonName, "precedent");
            params
                .extended_key_usages
                .push(ExtendedKeyUsagePurpose::ServerAuth);
            params.use_authority_key_identifier_extension = true;
            let key = KeyPair::generate()?;
            material.certificate = params.signed_by(&key, &issuer)?.pem();
            material.key = key.serialize_pem();
        }
        Ok(material)
    }
}

/// One of this many equal parts.
fn share(life: SignedDuration, parts: i32) -> SignedDuration {
    life.checked_div(parts).unwrap_or_default()
}

fn authority_params(now: Timestamp, life: SignedDuration) -> CertificateParams {
    let mut params = valid_for(CertificateParams::default(), now, life);
    params.distinguished_name.push(
        DnType::CommonName,
        format!("precedent-ca-{}", now.as_millisecond()),
    );
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![
        KeyUsagePurpose::KeyCertSign,
        KeyUsagePurpose::DigitalSignature,
    ];
    params
}

fn valid_for(
    mut params: CertificateParams,
    now: Timestamp,
    life: SignedDuration,
) -> CertificateParams {
    // The API server's clock may be behind ours.
    params.not_before =
        std::time::SystemTime::from(now.minus(SignedDuration::from_hours(1))).into();
    params.not_after = std::time::SystemTime::from(now.plus(life)).into();
    params
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_certificate_is_served_only_after_its_authority_has_been_trusted_for_a_while() {
        let policy = Policy {
            host: "gate.example.svc".into(),
            lifetime: SignedDuration::from_hours(24),
        };
        let subjects = |pem: &str| {
            pem.split_inclusive("END CERTIFICATE-----")
                .filter_map(Facts::of)
                .map(|it| it.subject)
                .collect::<Vec<_>>()
        };
        let start: Timestamp = "2026-01-01T00:00:00Z".parse().unwrap();
        let mut material = policy.renew(Material::default(), false, start).unwrap();
        let mut issuers = std::collections::BTreeSet::new();
        for hour in 1..200 {
            let now = start + SignedDuration::from_hours(hour);
            let trusted_before = subjects(&material.authorities);
            material = policy.renew(material, true, now).unwrap();
            let serving = Facts::of(&material.certificate).unwrap();
            assert!(
                trusted_before.contains(&serving.issuer)
                    && subjects(&material.authorities).contains(&serving.issuer)
            );
            assert!(serving.expires > now + SignedDuration::from_hours(10));
            issuers.insert(serving.issuer);
        }
        assert_eq!(issuers.len(), 5);
    }
}
