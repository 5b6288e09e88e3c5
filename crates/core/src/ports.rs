//! What a port's number, or an error about it, says.

use std::ops::RangeInclusive;

/// From here up, the system hands ports out at random.
const FIRST_RANDOM: u16 = 32768;
const FIRST_UNPRIVILEGED: u16 = 1024;
const YEARS: RangeInclusive<u16> = 1970..=2040;
const IN_USE: [&str; 4] = ["address already in use", "eaddrinuse", "address in use", "is already in use"];

/// Whether a program that printed this may have found its port taken.
pub fn may_be_taken(output: &str) -> bool {
    let output = output.to_ascii_lowercase();
    IN_USE.iter().any(|words| output.contains(words))
}

/// Whether a program may have chosen it, and so another may count on finding that program there.
pub fn is_fixed(port: u16) -> bool {
    port < FIRST_RANDOM
}

/// Whether the bare number is likely to mean the port in an error about a connection. Small ones are in any text.
pub fn stands_out_in_an_error(port: u16) -> bool {
    port >= FIRST_UNPRIVILEGED
}

/// The same in a project's files, which are full of dates.
pub fn stands_out_in_source(port: u16) -> bool {
    stands_out_in_an_error(port) && !YEARS.contains(&port)
}
