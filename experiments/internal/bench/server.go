package bench

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// Server is this program's serve command, on loopback and a temporary folder. As a process of its
// own it shares neither a scheduler nor a garbage collector with the load.
type Server struct {
	Address, DataDir string
	process          *exec.Cmd
}

// StartServer returns a server that is ready.
func StartServer(plaintext bool) (*Server, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "phyauth-bench-")
	if err != nil {
		return nil, err
	}
	s := &Server{DataDir: dir, process: exec.Command(program, "serve", "--listen=127.0.0.1:0", "--data="+dir, fmt.Sprint("--dev=", plaintext))}
	// PHYAUTH_DATABASE and the like would lead it to a real deployment.
	s.process.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "PHYAUTH_") })
	var log strings.Builder
	s.process.Stderr = &log
	stdout, err := s.process.StdoutPipe()
	if err == nil {
		err = s.process.Start()
	}
	if err == nil {
		_, err = fmt.Fscanf(stdout, "listening on %s\n", &s.Address)
	}
	if err != nil {
		closeErr := s.Close()
		return nil, errors.Join(fmt.Errorf("starting a server: %w\n%s", err, &log), closeErr)
	}
	return s, nil
}

// Close ends the server and removes its folder.
func (s *Server) Close() error {
	if s.process.Process != nil {
		// An interrupt lets it end its training process too. It may have ended already.
		_ = s.process.Process.Signal(os.Interrupt)
		_ = s.process.Wait()
	}
	return os.RemoveAll(s.DataDir)
}
