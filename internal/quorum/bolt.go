package quorum

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"highwater/internal/kafka"
)

const boltFileName = "raft.db"

// boltStore is a Storage in one bbolt file, laid out as boltformat.go says.
type boltStore struct {
	path   string
	db     *bolt.DB // nil if damage is not
	damage error
}

// OpenBolt opens the store in dir, creating both if need be. One that is
// damaged opens too, and its Load says so.
func OpenBolt(dir string) (Storage, error) {
	s := &boltStore{path: filepath.Join(dir, boltFileName)}
	if err := guardMapping(s.open); err != nil {
		return nil, fmt.Errorf("%s: %w", s, err)
	}
	return s, nil
}

func (s *boltStore) open() error {
	file, err := os.ReadFile(s.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = createBolt(s.path)
	case err == nil:
		if s.damage = checkBoltFile(file); s.damage != nil {
			return nil
		}
	}
	if err == nil {
		s.db, err = openBoltFile(s.path)
	}
	return err
}

func openBoltFile(path string) (*bolt.DB, error) {
	db, err := bolt.Open(path, 0o600, &bolt.Options{Timeout: time.Nanosecond})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, errors.New("in use by another process")
	}
	if err != nil {
		return nil, err
	}
	// A process that was killed within a save leaves it in the page cache. We are
	// about to vouch for it, so a power cut must not take it back.
	if err := db.Sync(); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// createBolt builds an empty store under another name, so that a file under
// the real name that lacks anything is known to be damaged.
func createBolt(path string) error {
	dir, unfinished := filepath.Dir(path), path+".tmp"
	if err := errors.Join(os.MkdirAll(dir, 0o750), os.RemoveAll(unfinished)); err != nil {
		return err
	}
	db, err := openBoltFile(unfinished)
	if err != nil {
		return err
	}
	if err := errors.Join(db.Update(writeEmpty), db.Close()); err != nil {
		return err
	}
	if err := os.Rename(unfinished, path); err != nil {
		return err
	}
	return errors.Join(syncDir(dir), syncDir(filepath.Dir(dir)))
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// guardMapping survives the faults that come of following a damaged page's
// pointers out of the mapped file.
func guardMapping(f func() error) error {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	return contain(f)
}

func (s *boltStore) Load() (contents Contents, err error) {
	if err = s.damage; err == nil {
		err = guardMapping(func() error {
			return s.db.View(func(tx *bolt.Tx) (err error) {
				contents, err = readContents(tx)
				return err
			})
		})
	}
	switch {
	case errors.Is(err, errUnknownVersion):
		return Contents{}, fmt.Errorf("%s: %w", s, err)
	case err != nil:
		return Contents{}, fmt.Errorf("%s is %w: %w", s, ErrDamaged, err)
	}
	return contents, nil
}

func (s *boltStore) SetAside() (string, error) {
	aside := fmt.Sprintf("%s.%s-stray", s.path, kafka.NewUUID())
	if err := s.Close(); err != nil {
		return "", err
	}
	s.db, s.damage = nil, nil
	if err := os.Rename(s.path, aside); err != nil {
		return "", err
	}
	return aside, guardMapping(s.open)
}

func (s *boltStore) Save(update Update) error {
	return guardMapping(func() error {
		return s.db.Update(func(tx *bolt.Tx) error { return writeUpdate(tx, update) })
	})
}

func (s *boltStore) Close() error {
	if s.db == nil {
		return nil
	}
	return s.db.Close()
}

func (s *boltStore) String() string { return s.path }
