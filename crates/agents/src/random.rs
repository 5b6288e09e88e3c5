//! Keys that no step can guess.

use std::io;

/// 32 hexadecimal digits.
pub fn random_key() -> io::Result<String> {
    let mut random = [0; 16];
    getrandom::fill(&mut random).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(format!("{:032x}", u128::from_be_bytes(random)))
}
