package phyauth_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"slices"
	"time"

	"github.com/phyauth/phyauth/api/apierror"
	"github.com/phyauth/phyauth/api/csi"
	"github.com/phyauth/phyauth/clients/phyauth"
	"github.com/phyauth/phyauth/server"
	"github.com/phyauth/phyauth/simulator/scenario"
)

// Enrol a device, train its model, and judge its frames while an impostor takes turns with it. The impostor's first
// frames are UNDECIDED, until it is clear that there are two senders.
func Example() {
	ctx := context.Background()
	address, stop := devServer()
	defer stop()
	air := simulate(time.Now().Add(-time.Second))

	client, err := phyauth.New(phyauth.Config{Servers: []string{address}, Plaintext: true})
	check(err)
	defer client.Close()

	_, err = client.Enroll(ctx, phyauth.Enrolment{Device: "bob", Frames: air.Enroll})
	check(err)
	_, err = client.Train(ctx, phyauth.Training{Device: "bob"})
	check(err)

	for turn := range air.Legit {
		response, err := client.Authenticate(ctx, "bob", []csi.Frame{air.Legit[turn], air.Impostor[turn]}, phyauth.Options{})
		check(err)
		if verdicts := response.GetVerdicts(); turn == 0 || turn == len(air.Legit)-1 {
			fmt.Println(verdicts[0].GetDecision(), verdicts[1].GetDecision())
		}
	}
	// Output:
	// DECISION_ACCEPT DECISION_UNDECIDED
	// DECISION_ACCEPT DECISION_REJECT
}

// One goroutine sends frames as they come, and another reads the verdicts.
func ExampleStream() {
	client, air, stop := enrolledBob()
	defer stop()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()

	stream := client.Stream(ctx, phyauth.Options{})
	go func() {
		defer stream.CloseSend()
		for _, device := range []string{"bob", "nobody"} {
			check(stream.Send(device, air.Legit[0]))
		}
	}()
	for ctx.Err() == nil {
		response, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			fmt.Println(apierror.ReasonOf(err))
			continue
		}
		fmt.Println(response.GetDecision())
	}
	// Output:
	// DECISION_ACCEPT
	// ERROR_REASON_UNKNOWN_DEVICE
}

// A core network anchors the transmission that carried the device's cryptographic proof. The
// device then has standing for as long as its frames keep coming and no rival uses its name.
func ExampleClient_Anchor() {
	client, _, stop := enrolledBob()
	defer stop()
	ctx := context.Background()

	proof := simulate(time.Now().Add(-time.Second)).Legit[:1]
	response, err := client.Authenticate(ctx, "bob", proof, phyauth.Options{})
	check(err)
	check(client.Anchor(ctx, "bob", response.GetVerdicts()[0].GetId()))

	standing, err := client.Standing(ctx, "bob", "enc_keys for alice")
	check(err)
	fmt.Println(standing.GetStanding())
	// Output: STANDING_GOOD
}

// Outside development, a client shows the certificate that `phyauth cert issue` wrote for it.
func ExampleNew() {
	tlsConfig, err := phyauth.LoadTLS("ca.crt", "amf-1.crt", "amf-1.key")
	check(err)

	client, err := phyauth.New(phyauth.Config{
		Servers: []string{"phyauth-1.example:7450", "phyauth-2.example:7450"},
		TLS:     tlsConfig,
	})
	check(err)
	defer client.Close()
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// devServer stands in for `phyauth serve --dev`.
func devServer() (address string, stop func()) {
	dir, err := os.MkdirTemp("", "phyauth-example-")
	check(err)
	ctx, cancel := context.WithCancel(context.Background())
	opened, err := server.Open(ctx, server.Config{DataDir: dir, Workers: 1})
	check(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	served := make(chan error)
	go func() { served <- opened.Serve(ctx, listener) }()
	return listener.Addr().String(), func() {
		cancel()
		check(errors.Join(<-served, os.RemoveAll(dir)))
	}
}

// simulate stands in for a radio, on which an enrolment ends at the given time.
func simulate(enrolmentEnd time.Time) scenario.Case {
	room, err := scenario.New("wifi-still", 1, scenario.Settings{"enrolment": "1", "duration": "0.2", "tones": "56"})
	check(err)
	part := func(part scenario.Part) []csi.Frame {
		return slices.Collect(room.Frames(part, scenario.Timeline{Origin: enrolmentEnd}))
	}
	return scenario.Case{Enroll: part(scenario.Enrolment), Legit: part(scenario.Legit), Impostor: part(scenario.Impostor)}
}

func enrolledBob() (client *phyauth.Client, air scenario.Case, stop func()) {
	address, stopServer := devServer()
	client, err := phyauth.New(phyauth.Config{Servers: []string{address}, Plaintext: true})
	check(err)
	air = simulate(time.Now().Add(-time.Hour))
	_, err = client.Enroll(context.Background(), phyauth.Enrolment{Device: "bob", Frames: air.Enroll})
	check(err)
	_, err = client.Train(context.Background(), phyauth.Training{Device: "bob"})
	check(err)
	return client, air, func() {
		client.Close()
		stopServer()
	}
}
