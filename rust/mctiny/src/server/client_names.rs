//! Clients' names, and lists of many.

pub const MAX_NAME_CHARACTERS: usize = 64;

/// A client's name has no dot, blank or `~`, so no editor's or tool's name for a copy is one.
pub fn client_name(file_name: &[u8]) -> Option<&str> {
    let is_plain = |character: char| character.is_alphanumeric() || "-_".contains(character);
    let name = str::from_utf8(file_name).ok()?;
    let is_plain = name.chars().all(is_plain) && name.chars().count() <= MAX_NAME_CHARACTERS;
    (is_plain && !name.eq_ignore_ascii_case("README")).then_some(name)
}

/// Names end to end. With a block of memory for each, they would cost several times as much, and the
/// heap could not give that back.
#[derive(Default)]
pub struct Names {
    text: String,
    ends: Vec<usize>,
}

impl Names {
    /// An empty list with room for these.
    pub fn with_room_for<'a>(names: impl Iterator<Item = &'a str>) -> Names {
        let (count, bytes) = names.fold((0, 0), |(count, sum), name| (count + 1, sum + name.len()));
        Names { text: String::with_capacity(bytes), ends: Vec::with_capacity(count) }
    }

    pub fn push(&mut self, name: &str) {
        self.text.push_str(name);
        self.ends.push(self.text.len());
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn get(&self, place: usize) -> &str {
        &self.text[place.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[place]]
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|place| self.get(place))
    }

    /// Each name once, in order.
    pub fn sorted(&self) -> Names {
        let mut order = Vec::from_iter(self.iter());
        order.sort_unstable();
        order.dedup();
        let mut sorted = Names::with_room_for(order.iter().copied());
        order.into_iter().for_each(|name| sorted.push(name));
        sorted
    }

    /// The place of a name in a sorted list.
    pub fn find(&self, name: &str) -> Option<usize> {
        Some(self.count_before(name)).filter(|&place| place < self.len() && self.get(place) == name)
    }

    /// The names in a sorted list that come before this one.
    pub fn count_before(&self, name: &str) -> usize {
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = low.midpoint(high);
            if self.get(middle) < name { low = middle + 1 } else { high = middle }
        }
        low
    }
}
