//! The parts of an image reference.

/// The reference without its registry, so that a mirror's copy is the same image.
pub fn without_registry(image: &str) -> &str {
    let path = match image.split_once('/') {
        Some((host, path)) if host.contains(['.', ':']) || host == "localhost" => path,
        _ => image,
    };
    path.strip_prefix("library/").unwrap_or(path)
}

pub fn repository(image: &str) -> &str {
    without_registry(image)
        .split([':', '@'])
        .next()
        .unwrap_or(image)
}

pub fn tag(image: &str) -> Option<&str> {
    let named = without_registry(image).split('@').next()?;
    named.split_once(':').map(|(_, tag)| tag)
}

/// What tells one image from another: its digest, or else its name in any registry.
pub fn identity(image: &str) -> &str {
    digest(image).unwrap_or_else(|| without_registry(image))
}

fn digest(image: &str) -> Option<&str> {
    image.split_once('@').map(|(_, digest)| digest)
}

/// The last part of its repository, which a mirror keeps.
pub fn name(image: &str) -> &str {
    let repository = repository(image);
    repository.rsplit('/').next().unwrap_or(repository)
}

/// Whether the two may be one image: one tag, with a digest on one side alone, or under a mirror's longer path.
pub fn may_be_same(one: &str, other: &str) -> bool {
    let is_below = |long: &str, short: &str| {
        let above = repository(long).strip_suffix(repository(short));
        above.is_some_and(|above| above.is_empty() || above.ends_with('/'))
    };
    let digests_differ = digest(one)
        .zip(digest(other))
        .is_some_and(|(one, other)| one != other);
    !digests_differ
        && tag(one).is_some()
        && tag(one) == tag(other)
        && (is_below(one, other) || is_below(other, one))
}

/// Whether the two have one repository and one major version, if their tags are versions.
pub fn are_of_one_series(one: &str, other: &str) -> bool {
    let majors = major(one).zip(major(other));
    repository(one) == repository(other) && majors.is_none_or(|(one, other)| one == other)
}

/// `2` of `v2.5.0`. A tag with no dot is as likely to be a build's number.
fn major(image: &str) -> Option<u32> {
    let (major, _) = tag(image)?.trim_start_matches('v').split_once('.')?;
    major.parse().ok()
}

/// Whether the same reference may name other code tomorrow: no digest, and a tag with no version or commit in it.
pub fn is_moving(image: &str) -> bool {
    !image.contains('@') && tag(image).is_none_or(|tag| tag.contains("latest") || is_channel(tag))
}

fn is_channel(tag: &str) -> bool {
    const CHANNELS: &str = "main master trunk head stable edge nightly dev develop staging prod production canary beta \
        next lts current release alpine slim";
    let is_channel = |part| CHANNELS.split(' ').any(|channel| channel == part);
    tag.ends_with("SNAPSHOT") || tag.split('-').all(is_channel)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repository_is_the_same_in_every_registry() {
        for image in [
            "nginx",
            "docker.io/library/nginx:1.27",
            "mirror:5000/nginx@sha256:ab",
            "localhost/nginx:1",
        ] {
            assert_eq!(repository(image), "nginx");
        }
    }

    #[test]
    fn only_unpinned_channels_move() {
        for image in [
            "app",
            "mirror:5000/app",
            "app:latest",
            "app:main",
            "app:stable-alpine",
            "app:1.0-SNAPSHOT",
        ] {
            assert!(is_moving(image), "{image}");
        }
        for image in [
            "app:1",
            "app:main-3f2a9c1",
            "app:latest@sha256:ab",
            "app:broken",
        ] {
            assert!(!is_moving(image), "{image}");
        }
    }
}
