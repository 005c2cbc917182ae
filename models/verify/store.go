package verify

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/models/nn"
	"github.com/phyauth/phyauth/models/signature"
	"github.com/phyauth/phyauth/models/track"
)

// ModelFormat numbers what a stored model holds and means. Stored templates and tracks are signatures,
// so a change in how those are made is a change of format too.
const ModelFormat = 2

// ErrOutdated is the error for a default-recipe model of an earlier format, which must be trained again
// from its frames. The paper recipe's models are the same in every format.
var ErrOutdated = errors.New("an earlier release's detector trained the model")

// modelHeader is all of a model but its tensors.
type modelHeader struct {
	Recipe      Recipe
	Radio       csi.Radio
	End         time.Time
	UsesNetwork bool
	Profiles    []profileHeader
}

type profileHeader struct {
	Report ProfileReport
	Grid   signature.Grid
	Bars   placeBars
}

func damaged(why string) error { return fmt.Errorf("%w: %s", nn.ErrInvalidBundle, why) }

// MarshalBinary returns the model as one safetensors file. The shared network is not part of it.
func (m *Model) MarshalBinary() ([]byte, error) {
	b := nn.NewBundle()
	header := modelHeader{Recipe: m.recipe, Radio: m.radio, End: m.end.UTC(), UsesNetwork: m.UsesNetwork()}
	for i, p := range m.profiles {
		if p.place == nil {
			return nil, errors.New("a brief model cannot be stored")
		}
		header.Profiles = append(header.Profiles, profileHeader{p.report, p.space.Grid(), p.place.placeBars})
		part := b.Sub(profileName(i))
		p.place.store(part.Sub("place"))
		if m.recipe == DefaultRecipe {
			if err := p.learned.Store(part.Sub("tracking")); err != nil {
				return nil, err
			}
		}
	}
	text, headerErr := json.Marshal(header)
	enrolled, enrolledErr := binary.Append(nil, binary.LittleEndian, m.enrolled)
	if err := errors.Join(headerErr, enrolledErr); err != nil {
		return nil, err
	}
	b.PutInt("model_format", ModelFormat)
	b.PutText("model", string(text))
	b.PutBytes("fingerprints", enrolled)
	return b.MarshalBinary()
}

func profileName(index int) string { return "profile" + strconv.Itoa(index) }

// UnmarshalModel reads what MarshalBinary wrote. A model that uses the shared network needs the
// version that it was trained with; nil stands for the shipped one.
func UnmarshalModel(blob []byte, network *Network) (*Model, error) {
	return unmarshalModel(blob, network, true)
}

// UnmarshalLight is [UnmarshalModel] and then [Model.Light], in less time.
func UnmarshalLight(blob []byte, network *Network) (*Model, error) {
	return unmarshalModel(blob, network, false)
}

func unmarshalModel(blob []byte, network *Network, withPlaces bool) (*Model, error) {
	b, err := nn.UnmarshalBundle(blob)
	if err != nil {
		return nil, err
	}
	format, formatErr := b.Int("model_format", 1, ModelFormat)
	text, textErr := b.Text("model")
	enrolled, enrolledErr := b.Bytes("fingerprints")
	if err := errors.Join(formatErr, textErr, enrolledErr); err != nil {
		return nil, err
	}
	var header modelHeader
	if err := json.Unmarshal([]byte(text), &header); err != nil || len(header.Profiles) == 0 {
		return nil, damaged("its header describes no model")
	}
	if format < ModelFormat && header.Recipe != PaperRecipe {
		return nil, ErrOutdated
	}
	m := &Model{recipe: header.Recipe, radio: header.Radio, end: header.End, scorer: track.Shipped(), enrolled: make(fingerprints, len(enrolled)/8)}
	for i := range m.enrolled {
		m.enrolled[i] = fingerprint(binary.LittleEndian.Uint64(enrolled[8*i:]))
	}
	if header.UsesNetwork {
		m.network = network.orShipped()
	}
	for i, described := range header.Profiles {
		p, err := m.loadProfile(b.Sub(profileName(i)), described, withPlaces)
		if err != nil {
			return nil, err
		}
		m.profiles = append(m.profiles, p)
	}
	return m, nil
}

func (m *Model) loadProfile(b nn.Bundle, header profileHeader, withPlace bool) (*profile, error) {
	if err := header.Grid.Check(); err != nil {
		return nil, damaged(err.Error())
	}
	p := &profile{report: header.Report, space: header.Grid.Space(), place: &place{placeBars: header.Bars}}
	var err error
	switch {
	case !withPlace && m.recipe == DefaultRecipe:
		p.place = nil
	case header.Grid.IsArray():
		p.place.scorer, err = m.loadSoundingNetwork(b.Sub("place"))
	default:
		p.place.scorer, err = loadAmplitudeNetwork(b.Sub("place"), header.Grid)
	}
	if err != nil || m.recipe == PaperRecipe {
		return p, err
	}
	p.learned, err = track.LoadProfile(b.Sub("tracking"), p.space, m.scorer)
	return p, err
}

// Size is about how many bytes the model holds, besides the shared network.
func (m *Model) Size() int {
	size := 8 * len(m.enrolled)
	for _, p := range m.profiles {
		if p.place != nil {
			size += p.place.size()
		}
		if m.recipe == DefaultRecipe {
			size += p.learned.Size()
		}
	}
	return size
}
