package quorum

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	bolt "go.etcd.io/bbolt"
	pb "go.etcd.io/raft/v3/raftpb"
	"golang.org/x/sys/unix"
	"google.golang.org/protobuf/proto"
)

// ErrInUse says that a node has the store open.
var ErrInUse = errors.New("locked by a running node")

// Step is a stored snapshot or entry, taken apart.
type Step struct {
	Index, Term uint64
	Snapshot    bool
	Membership  json.RawMessage // nil unless it sets the members
	Data        []byte          // for the state machine
}

// IsStoreFile reports whether name is that of a store, in use or set aside.
func IsStoreFile(name string) bool { return strings.HasPrefix(name, boltFileName) }

// StoreFile returns the path of the store in dir.
func StoreFile(dir string) string { return filepath.Join(dir, boltFileName) }

// Examine reads the store at path with the checks of a start, and changes
// nothing. Beside ErrDamaged it returns what comes before the damage.
func Examine(path string) (head Head, steps []Step, err error) {
	contents, err := readStore(path)
	if snapshot := contents.Snapshot; snapshot.GetData() != nil {
		members, state, err := splitSnapshot(snapshot.GetData())
		if err != nil {
			return contents.Head, nil, fmt.Errorf("%w: snapshot: %w", ErrDamaged, err)
		}
		steps = append(steps, Step{snapshot.GetMetadata().GetIndex(), snapshot.GetMetadata().GetTerm(), true, members.encode(), state})
	}
	for _, entry := range contents.Entries {
		step, err := stepOf(entry)
		if err != nil {
			return contents.Head, steps, fmt.Errorf("%w: entry %d: %w", ErrDamaged, entry.GetIndex(), err)
		}
		steps = append(steps, step)
	}
	return contents.Head, steps, err
}

func stepOf(entry *pb.Entry) (Step, error) {
	step := Step{Index: entry.GetIndex(), Term: entry.GetTerm()}
	if entry.GetType() == pb.EntryNormal {
		step.Data = entry.GetData()
		return step, nil
	}
	var change pb.ConfChangeV2
	if err := proto.Unmarshal(entry.GetData(), &change); err != nil {
		return step, err
	}
	members, err := decodeRoster(change.GetContext())
	step.Membership = members.encode()
	return step, err
}

func readStore(path string) (contents Contents, err error) {
	// bbolt's own kind of lock, taken first: a file that is being written would seem damaged.
	lock, err := os.Open(path)
	if err != nil {
		return contents, err
	}
	defer lock.Close()
	if errors.Is(unix.Flock(int(lock.Fd()), unix.LOCK_SH|unix.LOCK_NB), unix.EWOULDBLOCK) {
		return contents, ErrInUse
	}
	file, err := os.ReadFile(path)
	if err != nil {
		return contents, err
	}
	if err := checkBoltFile(file); err != nil {
		return contents, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	db, err := bolt.Open(path, 0, &bolt.Options{ReadOnly: true, Timeout: time.Nanosecond})
	if err != nil {
		return contents, err
	}
	defer db.Close()
	err = guardMapping(func() error {
		return db.View(func(tx *bolt.Tx) (err error) {
			contents, err = readContents(tx)
			return err
		})
	})
	if err != nil && !errors.Is(err, errUnknownVersion) {
		err = fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return contents, err
}
