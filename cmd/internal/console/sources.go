package console

import (
	"context"
	"iter"
	"net/http"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/cmd/internal/trained"
	"github.com/phyauth/phyauth/internal/periodic"
)

const (
	recordsPause = time.Second
	// The page keeps what it has been sent of the trail, so only the first look goes far back.
	firstEvents, laterEvents = 1000, 50
)

func (c Config) fleetSources(*http.Request) (sources []source) {
	for _, replica := range c.Replicas {
		sources = append(sources, relay(replica.WatchFleet))
	}
	return sources
}

func (c Config) deviceSources(r *http.Request) []source {
	name := r.URL.Query().Get("name")
	return []source{
		relay(func(ctx context.Context) iter.Seq2[*phyauthv1.WatchTracksResponse, error] {
			return c.Client.WatchTracks(ctx, name)
		}),
		func(ctx context.Context, send func(any)) error {
			for events := uint32(firstEvents); ; events = laterEvents {
				found, err := c.readRecords(ctx, name, events)
				if err != nil {
					return err
				}
				send(found)
				periodic.Sleep(ctx, recordsPause)
			}
		},
	}
}

func relay[M proto.Message](watch func(context.Context) iter.Seq2[M, error]) source {
	return func(ctx context.Context, send func(any)) error {
		for next, err := range watch(ctx) {
			if err != nil {
				return err
			}
			send(message{next})
		}
		return nil
	}
}

// records are what the database has of a device.
type records struct {
	Device message `json:"device"`
	Trail  message `json:"trail"`
	Links  []link  `json:"links"`
}

// A link is a profile of the model that serves, with what enrolment said of it.
type link struct {
	Profile message `json:"profile"`
	Summary string  `json:"summary"`
	// Grade is empty for the paper recipe, which has no tracks.
	Grade string `json:"grade"`
}

func (c Config) readRecords(ctx context.Context, name string, events uint32) (records, error) {
	registry := c.Client.Registry()
	device, err := registry.GetDevice(ctx, &phyauthv1.GetDeviceRequest{DeviceId: name})
	if err != nil {
		return records{}, err
	}
	trail, err := registry.ListAuditEvents(ctx, &phyauthv1.ListAuditEventsRequest{DeviceId: name, PageSize: events})
	if err != nil {
		return records{}, err
	}
	models, err := registry.ListModels(ctx, &phyauthv1.ListModelsRequest{DeviceId: name})
	found := records{Device: message{device.GetDevice()}, Trail: message{trail}, Links: []link{}}
	for _, model := range models.GetModels() {
		if model.GetActive() {
			found.Links = linksOf(model)
		}
	}
	return found, err
}

func linksOf(model *phyauthv1.Model) []link {
	links := make([]link, len(model.GetProfiles()))
	for i, profile := range model.GetProfiles() {
		links[i] = link{Profile: message{profile}, Summary: strings.Join(trained.Summary(model.GetRecipe(), profile), " ")}
		if model.GetRecipe() != phyauthv1.Recipe_RECIPE_PAPER {
			links[i].Grade = trained.Grade(profile)
		}
	}
	return links
}
