use shipwheel_core::ids::ItemId;

/// An id as people type it: `7`, `007` or `#7`.
pub fn parse(text: &str) -> Result<ItemId, std::convert::Infallible> {
    Ok(ItemId::new(text.trim().trim_start_matches('#')))
}
