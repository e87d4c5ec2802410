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
