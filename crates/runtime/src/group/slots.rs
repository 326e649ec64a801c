//! A list whose items keep their keys and stay packed, so that going through it costs only what it holds now.

/// Is given to another item once its own is removed.
pub(crate) type Key = u32;

pub(crate) struct Slots<T> {
    items: Vec<T>,
    /// The keys of the items in their order, and after them the free ones.
    keys: Vec<Key>,
    /// Where each key is in `keys`.
    positions: Vec<u32>,
}

impl<T> Default for Slots<T> {
    fn default() -> Self {
        Self { items: Vec::new(), keys: Vec::new(), positions: Vec::new() }
    }
}

impl<T> Slots<T> {
    /// The key that [`Self::insert`] gives next.
    pub(super) fn next_key(&self) -> Key {
        let fresh = || self.items.len().try_into().expect("memory runs out before keys do");
        self.keys.get(self.items.len()).copied().unwrap_or_else(fresh)
    }

    pub(super) fn insert(&mut self, item: T) -> Key {
        let key = self.next_key();
        if self.items.len() == self.keys.len() {
            self.keys.push(key);
            self.positions.push(key);
        }
        self.items.push(item);
        key
    }

    pub(super) fn remove(&mut self, key: Key) -> T {
        let position = self.positions[key as usize] as usize;
        let item = self.items.swap_remove(position);
        let last = self.items.len();
        self.keys.swap(position, last);
        self.positions.swap(self.keys[position] as usize, key as usize);
        item
    }

    pub(super) fn get_mut(&mut self, key: Key) -> Option<&mut T> {
        self.items.get_mut(*self.positions.get(key as usize)? as usize)
    }

    pub(crate) fn items(&self) -> &[T] {
        &self.items
    }

    pub(super) fn items_mut(&mut self) -> &mut [T] {
        &mut self.items
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn it_agrees_with_a_map() {
        let (mut slots, mut model, mut dice) = (Slots::default(), BTreeMap::new(), fastrand::Rng::with_seed(1));
        for item in 0..2000 {
            match dice.choice(model.keys().copied().collect::<Vec<_>>()).filter(|_| dice.bool()) {
                Some(key) => assert_eq!(Some(slots.remove(key)), model.remove(&key)),
                None => assert_eq!(model.insert(slots.insert(item), item), None),
            }
            assert_eq!(slots.items().len(), model.len());
            assert!((0..100).all(|key| slots.get_mut(key).map(|item| *item) == model.get(&key).copied()));
        }
    }
}
