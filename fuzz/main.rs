//! Fuzzes the reader that `READER` names. With none named, it lists them, and writes what they start from.

#![no_main]

use std::{fs, io, sync::LazyLock};

use precedent::readers::{READERS, Reader, WORDS};

static READER: LazyLock<&Reader> = LazyLock::new(|| {
    let name = std::env::var("READER").unwrap_or_else(|_| {
        prepare().expect("could not write the corpus");
        std::process::exit(0)
    });
    READERS.iter().find(|reader| reader.name == name).expect("there is no such reader")
});

fn prepare() -> io::Result<()> {
    for reader in READERS {
        fs::create_dir_all(format!("corpus/{}", reader.name))?;
        for (number, example) in reader.examples.iter().enumerate() {
            fs::write(format!("corpus/{}/example-{number}", reader.name), example)?;
        }
        println!("{}", reader.name);
    }
    let escaped = |word: &str| word.bytes().map(|byte| format!("\\x{byte:02x}")).collect::<String>();
    fs::write("corpus/words", WORDS.iter().map(|word| format!("\"{}\"\n", escaped(word))).collect::<String>())
}

libfuzzer_sys::fuzz_target!(init: { LazyLock::force(&READER); }, |bytes: &[u8]| {
    (READER.check)(&String::from_utf8_lossy(bytes));
});
