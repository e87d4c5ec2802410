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
        let mut hosts = Vec::new();
        if let Ok(Some(names)) = certificate.subject_alternative_name() {
            for name in &names.value.general_names {
                if let GeneralName::DNSName(host) = name {
                    hosts.push((*host).to_owned());
                }
            }
        }
        Some(Self {
            expires: Timestamp::from_second(certificate.validity().not_after.timestamp()).ok()?,
            subject: certificate.subject().to_string(),
            issuer: certificate.issuer().to_string(),
            hosts,
        })
    }

    /// A certificate is of no use without a key.
    fn of_usable(certificate: &str, key: &str) -> Option<Self> {
        KeyPair::from_pem(key).ok()?;
        Self::of(certificate)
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
        let authority = Facts::of_usable(&material.authorities, &material.authority_key);
        let serving = Facts::of_usable(&material.certificate, &material.key)
            .filter(|serving| serving.hosts.contains(&self.host) && serving.expires > now);
        let is_fresh =
            |authority: &Facts| authority.expires > now.plus(share(self.authority_lifetime(), 2));
        match (authority, serving) {
            (Some(authority), Some(serving)) if is_fresh(&authority) => {
                let is_due = if serving.issuer == authority.subject {
                    serving.expires <= now.plus(share(self.lifetime, 2))
                } else {
                    is_published && self.has_had_time_to_spread(&authority, now)
                };
                if is_due {
                    self.issue_certificate(&mut material, now)?;
                }
            }
            (Some(authority), None) if is_fresh(&authority) => {
                self.issue_certificate(&mut material, now)?;
            }
            (Some(_), Some(_)) => {
                // The serving certificate stays for now, so its authority must stay trusted.
                let previous = first_certificate(&material.authorities).to_owned();
                self.make_authority(&mut material, &previous, now)?;
            }
            _ => {
                self.make_authority(&mut material, "", now)?;
                self.issue_certificate(&mut material, now)?;
            }
        }
        Ok(material)
    }

    fn authority_lifetime(&self) -> SignedDuration {
        self.lifetime.saturating_mul(4)
    }

    fn has_had_time_to_spread(&self, authority: &Facts, now: Timestamp) -> bool {
        let made = authority.expires.minus(self.authority_lifetime());
        now.duration_since(made) >= share(self.lifetime, 4).min(SignedDuration::from_mins(5))
    }

    fn make_authority(
        &self,
        material: &mut Material,
        also_trusted: &str,
        now: Timestamp,
    ) -> Result<(), rcgen::Error> {
        let key = KeyPair::generate()?;
        let authority = authority_params(now, self.authority_lifetime()).self_signed(&key)?;
        material.authorities = format!("{}{also_trusted}\n", authority.pem());
        material.authority_key = key.serialize_pem();
        Ok(())
    }

    fn issue_certificate(
        &self,
        material: &mut Material,
        now: Timestamp,
    ) -> Result<(), rcgen::Error> {
        let authority_key = KeyPair::from_pem(&material.authority_key)?;
        let issuer = Issuer::from_ca_cert_pem(&material.authorities, authority_key)?;
        let params = CertificateParams::new([self.host.clone()])?;
        let mut params = valid_for(params, now, self.lifetime);
        params
            .distinguished_name
            .push(DnType::CommonName, "precedent");
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate()?;
        material.certificate = params.signed_by(&key, &issuer)?.pem();
        material.key = key.serialize_pem();
        Ok(())
    }
}

fn first_certificate(pem: &str) -> &str {
    pem.split_inclusive("-----END CERTIFICATE-----")
        .next()
        .unwrap_or_default()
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
                .map(|facts| facts.subject)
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
