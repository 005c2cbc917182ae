package server

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/phyauth/phyauth/internal/pki"
	"github.com/phyauth/phyauth/server/internal/store"
)

// Backup copies the database and certificates of one moment to a new or empty folder, which appears
// only once it is complete. Servers may run meanwhile. A backup is itself a data folder with an SQLite
// database, whichever database it was taken from.
func Backup(ctx context.Context, from Location, folder string) error {
	if entries, _ := os.ReadDir(folder); len(entries) > 0 { // any other fault shows below
		return fmt.Errorf("%s is not empty; choose a new folder", folder)
	}
	if err := os.MkdirAll(filepath.Dir(folder), 0o700); err != nil {
		return err
	}
	partial, err := os.MkdirTemp(filepath.Dir(folder), filepath.Base(folder)+".partial-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(partial)
	if err := copyAll(ctx, from, Location{Dir: partial}); err != nil {
		return err
	}
	if info, err := os.Lstat(folder); err == nil && info.IsDir() {
		if err := os.Remove(folder); err != nil {
			return fmt.Errorf("%w; choose a new folder inside it", err)
		}
	}
	return os.Rename(partial, folder)
}

// Restore copies a backup into an empty database, and its certificates into the data folder.
func Restore(ctx context.Context, folder string, to Location) error {
	authority := func(dir string) []byte {
		certificate, _ := os.ReadFile(pki.FilesOf(dir, pki.AdminName).CA) // there may be none
		return certificate
	}
	if saved, present := authority(folder), authority(to.Dir); saved != nil && present != nil && !bytes.Equal(saved, present) {
		return fmt.Errorf("%s holds another certificate authority than the backup; choose an empty folder with --data", to.Dir)
	}
	return copyAll(ctx, Location{Dir: folder}, to)
}

func copyAll(ctx context.Context, from, to Location) error {
	if err := store.Copy(ctx, from, to); err != nil {
		return err
	}
	for _, pattern := range []string{"*.crt", "*.key", "issued/*.crt"} {
		names, err := fs.Glob(os.DirFS(from.Dir), pattern)
		if err != nil {
			return err
		}
		for _, name := range names {
			if err := copyFile(filepath.Join(from.Dir, name), filepath.Join(to.Dir, name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// copyFile leaves a file that is there already as it is.
func copyFile(from, to string) error {
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Sync(), file.Close())
}
