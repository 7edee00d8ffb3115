//! One hash: its fields, its encoding and its size.

use super::accounts::Accounts;
use super::members::{Field, Members};
use super::windows::{WindowGrid, Windows};
use super::{Owner, Reclaimed};
use crate::model::{Collection, Encoding, FieldSizes, HashForm, HashOutline, Model};
use crate::request::FieldId;
use crate::units::{Bytes, Deadline, Nanos};

pub(super) struct Hash {
    pub owner: Owner,
    pub members: Members,
    /// The deadline under which its database lists it, which may not be its earliest.
    pub listed_at: Option<Deadline>,
    /// Fields that it had before it was followed here. They have no deadline, and no name until a command gives one.
    unnamed: u32,
    unnamed_sizes: FieldSizes,
    form: HashForm,
    with_deadline: u64,
    field_bytes: u64,
    buckets: u64,
    windows: Option<Box<Windows>>,
}

impl Hash {
    pub(super) fn new(owner: Owner, so_far: Option<Collection>, model: &Model) -> Self {
        let is_table = so_far.is_some_and(|hash| !matches!(hash.encoding, Encoding::Packed(_)));
        let mut hash = Self {
            owner,
            members: Members::Few(Vec::new()),
            listed_at: None,
            unnamed: so_far.map_or(0, |hash| hash.elements),
            unnamed_sizes: so_far.map_or(FieldSizes { name: 0, value: 0 }, FieldSizes::mean_of),
            form: HashForm { is_table, has_had_deadline: false },
            with_deadline: 0,
            field_bytes: 0,
            buckets: 0,
            windows: None,
        };
        hash.measure(model);
        hash
    }

    pub(super) fn len(&self) -> u64 {
        self.members.len() + u64::from(self.unnamed)
    }

    pub(super) fn earliest(&self) -> Option<Deadline> {
        self.members.first_due().map(|(deadline, _)| deadline)
    }

    pub(super) fn outline(&self) -> HashOutline {
        HashOutline {
            form: self.form,
            fields: self.len(),
            with_deadline: self.with_deadline,
            field_bytes: self.field_bytes,
            buckets: self.buckets,
            windows: self.windows.as_ref().map_or(0, |windows| windows.len()),
        }
    }

    /// The deadline and bytes of each field that has one, in no set order.
    pub(super) fn deadlines(&self, model: &Model) -> impl Iterator<Item = (Deadline, Bytes)> {
        self.members.iter().filter_map(|field| Some((field.deadline?, self.bytes_of(field, model))))
    }

    fn bytes_of(&self, field: &Field, model: &Model) -> Bytes {
        Bytes(model.field_bytes(field.sizes, field.deadline, self.form))
    }

    /// Adds up its size anew, as a new form needs.
    fn measure(&mut self, model: &Model) {
        let unnamed = u64::from(self.unnamed) * model.field_bytes(self.unnamed_sizes, None, self.form);
        self.field_bytes = unnamed + self.members.iter().map(|field| self.bytes_of(field, model).0).sum::<u64>();
        self.buckets = model.hash_buckets(self.buckets, self.len());
    }

    pub(super) fn claim(&mut self, id: FieldId) {
        if self.unnamed > 0 && self.members.get(id).is_none() {
            self.unnamed -= 1;
            self.members.insert(Field { id, sizes: self.unnamed_sizes, deadline: None });
        }
    }

    pub(super) fn identify(&mut self, id: FieldId, model: &Model) {
        if self.members.get(id).is_some() {
            return;
        }
        let each = model.field_bytes(self.unnamed_sizes, None, self.form);
        if self.unnamed == 0 {
            self.unnamed = 1;
            self.field_bytes += each;
        }
        self.claim(id);
        // A shape's count is rounded, by up to a part in 32. What that added must not keep the hash alive for ever.
        if u64::from(self.unnamed) * 32 <= self.members.len() {
            self.field_bytes -= each * u64::from(std::mem::take(&mut self.unnamed));
        }
    }

    /// Returns the deadline that the field had.
    pub(super) fn put(
        &mut self,
        field: Field,
        model: &Model,
        grid: Option<WindowGrid>,
        accounts: &mut Accounts,
        now: Nanos,
    ) -> Option<Deadline> {
        let old = self.take(field.id, model, accounts);
        let old_deadline = old.and_then(|old| old.deadline);
        let has_had_deadline = self.form.has_had_deadline || field.deadline.is_some();
        let must_be_table = has_had_deadline && model.fields.packed_header.is_none();
        let is_table = self.form.is_table || must_be_table || !field.sizes.fits_packed_hash_of(self.len() + 1);
        self.reform(HashForm { is_table, has_had_deadline }, model, accounts);
        let bytes = self.bytes_of(&field, model);
        if old_deadline != field.deadline {
            if let Some(deadline) = old_deadline {
                accounts.record_end(self.owner.family, deadline, bytes, now);
                self.leave_window(deadline);
            }
            if let Some((deadline, grid)) = field.deadline.zip(grid) {
                Windows::add(&mut self.windows, grid, deadline, &self.members, self.with_deadline);
            }
        }
        self.members.insert(field);
        self.field_bytes += bytes.0;
        self.buckets = model.hash_buckets(self.buckets, self.len());
        if let Some(deadline) = field.deadline {
            self.with_deadline += 1;
            accounts.add(deadline, bytes);
        }
        old_deadline
    }

    fn reform(&mut self, form: HashForm, model: &Model, accounts: &mut Accounts) {
        if form != self.form {
            self.deadlines(model).for_each(|(deadline, bytes)| accounts.subtract(deadline, bytes));
            self.form = form;
            self.deadlines(model).for_each(|(deadline, bytes)| accounts.add(deadline, bytes));
            self.measure(model);
        }
    }

    pub(super) fn remove(&mut self, id: FieldId, model: &Model, accounts: &mut Accounts, now: Nanos) -> Option<Field> {
        let field = self.take(id, model, accounts)?;
        if let Some(deadline) = field.deadline {
            accounts.record_end(self.owner.family, deadline, self.bytes_of(&field, model), now);
            self.leave_window(deadline);
        }
        self.buckets = model.hash_buckets(self.buckets, self.len());
        Some(field)
    }

    fn take(&mut self, id: FieldId, model: &Model, accounts: &mut Accounts) -> Option<Field> {
        let field = self.members.remove(id)?;
        let bytes = self.bytes_of(&field, model);
        self.field_bytes -= bytes.0;
        if let Some(deadline) = field.deadline {
            self.with_deadline -= 1;
            accounts.subtract(deadline, bytes);
        }
        Some(field)
    }

    fn leave_window(&mut self, deadline: Deadline) {
        self.windows.take_if(|windows| {
            windows.remove(deadline);
            windows.fits_a_vector()
        });
    }

    pub(super) fn reclaim(&mut self, most: u64, model: &Model, accounts: &mut Accounts, now: Nanos) -> Reclaimed {
        let most = self.windows.as_ref().map_or(most, |windows| windows.ended(now, most));
        let mut reclaimed = Reclaimed::default();
        while let Some((_, id)) =
            self.members.first_due().filter(|(deadline, _)| reclaimed.fields < most && deadline.has_passed(now))
        {
            let field = self.remove(id, model, accounts, now).expect("it was just found");
            reclaimed.fields += 1;
            reclaimed.name_bytes += u64::from(field.sizes.name);
        }
        // A split can leave one window, which the server notices only here or at a removal.
        self.windows.take_if(|windows| windows.fits_a_vector());
        reclaimed
    }

    /// All its fields go with it.
    pub(super) fn close_accounts(&self, model: &Model, accounts: &mut Accounts, now: Nanos) {
        for (deadline, bytes) in self.deadlines(model) {
            accounts.subtract(deadline, bytes);
            accounts.record_end(self.owner.family, deadline, bytes, now);
        }
    }
}
