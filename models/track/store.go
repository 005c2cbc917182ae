package track

import (
	"encoding/json"
	"fmt"
	"unsafe"

	"github.com/phyauth/phyauth/internal/kernel"
	"github.com/phyauth/phyauth/models/nn"
	"github.com/phyauth/phyauth/models/signature"
)

// A storedProfile is all of a profile but its vectors, which follow each other in two tensors.
type storedProfile struct {
	Prior          prior
	Modes, Members int
	Switching      switching
	Clock          int64
	Latest         Identity
	Templates      []storedTemplate
	Tracks         []storedTrack
}

type storedTemplate struct {
	History history
	Share   float64
	Size    int
}

type storedTrack struct {
	Identity      Identity
	History       history
	Cells, Levels regression
	Size          int
}

// eachVector visits every vector of the profile, in the order in which they are stored.
func (p *Profile) eachVector(visit func(vector *signature.Cells, isLevels bool)) {
	for i := range p.cohort.members {
		visit(&p.cohort.members[i][0], true)
		visit(&p.cohort.members[i][1], true)
	}
	for _, t := range p.templates {
		visit(&t.cells, false)
		visit(&t.levels, true)
	}
	for _, t := range p.ending.tracks {
		for i, cells := range t.cells.vectors() {
			visit(cells, false)
			visit(t.levels.vectors()[i], true)
		}
		visit(&t.home, true)
	}
}

// Store puts the profile in a bundle.
func (p *Profile) Store(b nn.Bundle) error {
	stored := storedProfile{Prior: p.prior, Modes: p.modes, Switching: p.switching, Members: p.Members(), Clock: p.ending.clock, Latest: p.ending.latest}
	for _, t := range p.templates {
		stored.Templates = append(stored.Templates, storedTemplate{t.history, t.Share, len(t.cells)})
	}
	for _, t := range p.ending.tracks {
		stored.Tracks = append(stored.Tracks, storedTrack{t.Identity(), t.history, t.cells.regression, t.levels.regression, len(t.cells.newest)})
	}
	var vectors []float32
	p.eachVector(func(vector *signature.Cells, _ bool) { vectors = append(vectors, kernel.Floats(*vector)...) })
	text, err := json.Marshal(stored)
	b.PutBytes("fields", text)
	b.PutFloats("vectors", append(vectors, 0)) // a tensor may not be empty
	return err
}

var errMisfit = fmt.Errorf("%w: a profile does not fit its layout", nn.ErrInvalidBundle)

// LoadProfile reads what Store wrote.
func LoadProfile(b nn.Bundle, space *signature.Space, scorer Scorer) (*Profile, error) {
	var stored storedProfile
	text, err := b.Bytes("fields")
	if err != nil {
		return nil, err
	}
	vectors, err := b.Floats("vectors", nn.Any)
	if err != nil {
		return nil, err
	}
	if json.Unmarshal(text, &stored) != nil || uint(stored.Members) > MostMembers || len(stored.Templates) > mostTemplates || len(stored.Tracks) > Slots {
		return nil, errMisfit
	}
	p, fits := Blank(space, scorer), true
	p.prior, p.modes, p.switching, p.ending.clock, p.ending.latest = stored.Prior, stored.Modes, stored.Switching, stored.Clock, stored.Latest
	p.cohort.members = make([]member, stored.Members)
	sized := func(size int) signature.Cells {
		if fits = fits && space.Holds(size); !fits {
			return nil
		}
		return make(signature.Cells, size)
	}
	for _, t := range stored.Templates {
		p.templates = append(p.templates, &template{cells: sized(t.Size), history: t.History, Share: t.Share})
	}
	for _, t := range stored.Tracks {
		loaded := &Track{identities: [5]Identity{t.Identity}, history: t.History, levels: predictor{regression: t.Levels}}
		loaded.cells.start(sized(t.Size), t.Cells)
		p.ending.tracks = append(p.ending.tracks, loaded)
	}
	p.eachVector(func(vector *signature.Cells, isLevels bool) {
		if isLevels {
			*vector = make(signature.Cells, space.LevelSize())
		}
		vectors = vectors[copy(kernel.Floats(*vector), vectors):]
	})
	if !fits || len(vectors) != 1 {
		return nil, errMisfit
	}
	p.cohort = cohortOf(space, p.cohort.members)
	return p, nil
}

// WithoutEnding returns a profile that resumes no tracks, and shares the rest with this one.
func (p *Profile) WithoutEnding() *Profile {
	rest := *p
	rest.ending = rest.NewTracker()
	return &rest
}

const cellBytes = 8

// Size is about how many bytes the profile holds.
func (p *Profile) Size() int {
	size := int(unsafe.Sizeof(*p)) + len(p.templates)*int(unsafe.Sizeof(template{})) + len(p.ending.tracks)*int(unsafe.Sizeof(Track{}))
	p.eachVector(func(vector *signature.Cells, _ bool) { size += len(*vector) * cellBytes })
	return size
}

// Size is about how many bytes the tracker holds.
func (r *Tracker) Size() int {
	size := len(r.tracks) * int(unsafe.Sizeof(Track{}))
	for _, t := range r.tracks {
		size += ((1+trendCount)*cap(t.cells.newest) + (2+trendCount)*cap(t.home)) * cellBytes
		for _, s := range t.album.snapshots {
			size += (cap(s.cells) + cap(s.levels)) * cellBytes
		}
	}
	return size
}
