package verify

// Light returns a copy of the model without its place networks, which are much of its size and are needed only to judge
// or anchor by place. It cannot be marshalled. A model with nothing to leave out returns itself.
func (m *Model) Light() *Model {
	if m.recipe != DefaultRecipe {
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

// SetPlaces gives a light copy the place networks of its whole model, or with nil takes them away. No session may be using it.
func (m *Model) SetPlaces(whole *Model) {
	for i, p := range m.profiles {
		if p.place = nil; whole != nil {
			p.place = whole.profiles[i].place
		}
	}
}

// ShedEnding frees the enrolment's last tracks once the session has no more use for them, and reports whether it has
// none. It changes the session's model, which must be a light copy of its own and can then start no other session.
func (s *Session) ShedEnding() bool {
	if !s.begun || s.enrolledAgain || s.model.recipe != DefaultRecipe {
		return false
	}
	for _, p := range s.model.profiles {
		rest := p.learned.WithoutEnding()
		for _, l := range s.links {
			if l.learned == p.learned {
				l.learned = rest
				l.tracker.SetProfile(rest)
			}
		}
		p.learned = rest
	}
	return true
}
