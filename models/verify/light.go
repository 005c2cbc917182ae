package verify

// Light returns a copy of the model without its autoencoders, which are most of its size and are needed only to judge
// or anchor by place. It cannot be marshalled. A model with nothing to leave out returns itself.
func (m *Model) Light() *Model {
	if m.recipe != DefaultRecipe || m.network != nil {
		return m
	}
	light := *m
	light.profiles = nil
	for _, p := range m.profiles {
		light.profiles = append(light.profiles, new(*p))
	}
	light.SetPlaces(nil)
	return &light
}

// SetPlaces gives a light copy the autoencoders of its whole model, or with nil takes them away. No session may be using it.
func (m *Model) SetPlaces(whole *Model) {
	for i, p := range m.profiles {
		if p.place = nil; whole != nil {
			p.place = whole.profiles[i].place
		}
	}
}
