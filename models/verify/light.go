package verify

// Light returns a copy of the model without its place networks, which are much of its size and are needed only to judge
// or anchor by place. It cannot be marshalled. A model with nothing to leave out returns itself.
func (m *Model) Light() *Model {
	if m.recipe != DefaultRecipe {
		return m
	}
	light := m.Copy()
	light.SetPlaces(nil)
	return light
}

// Copy returns a model that shares all that was learned with this one, but is not changed by its SetPlaces.
func (m *Model) Copy() *Model {
	copied := *m
	copied.profiles = nil
	for _, p := range m.profiles {
		copied.profiles = append(copied.profiles, new(*p))
	}
	return &copied
}

// SetPlaces gives a light copy the place networks of its whole model, or with nil takes them away. No session may be using it.
func (m *Model) SetPlaces(whole *Model) {
	for i, p := range m.profiles {
		if p.place = nil; whole != nil {
			p.place = whole.profiles[i].place
		}
	}
}
