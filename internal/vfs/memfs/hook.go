package memfs

import "io/fs"

// Kind names an operation of vfs.FS or vfs.File.
type Kind string

// The operations that a hook sees. Closing a file or a lock is not one.
const (
	OpCreate        Kind = "create"
	OpOpen          Kind = "open"
	OpRemove        Kind = "remove" // RemoveAll too
	OpRename        Kind = "rename"
	OpMkdir         Kind = "mkdir"
	OpList          Kind = "list"
	OpStat          Kind = "stat" // File.Size and Usage too
	OpSyncDir       Kind = "syncdir"
	OpLock          Kind = "lock"
	OpCheckWritable Kind = "access"
	OpRead          Kind = "read"
	OpWrite         Kind = "write"
	OpTruncate      Kind = "truncate"
	OpSync          Kind = "sync"
)

// Mutates reports whether the operation can change what a restart would find.
func (k Kind) Mutates() bool {
	switch k {
	case OpCreate, OpRemove, OpRename, OpMkdir, OpSyncDir, OpWrite, OpTruncate, OpSync:
		return true
	default:
		return false
	}
}

// Op is an operation that is about to happen.
type Op struct {
	Kind  Kind
	Path  string // as the caller gave it; for an open file, when it was opened
	To    string // where a rename goes
	Bytes int    // the length of a read or a write
}

// SetHook has hook called before each operation, with no lock held, so it may
// block or use the filesystem. If it returns an error the operation fails with
// that and, unless it is Torn, has no effect.
// A nil hook removes the last one.
func (f *FS) SetHook(hook func(Op) error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.hook = hook
}

// Torn is an error with which a hook fails a write after its first Bytes.
type Torn struct {
	Bytes int
	Err   error
}

func (t Torn) Error() string { return t.Err.Error() }
func (t Torn) Unwrap() error { return t.Err }

// Freeze makes every operation wait for Thaw, before it reaches the hook.
func (f *FS) Freeze() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.thawed == nil {
		f.thawed = make(chan struct{})
	}
}

// Thaw undoes Freeze.
func (f *FS) Thaw() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.thawed != nil {
		close(f.thawed)
		f.thawed = nil
	}
}

// do runs the hook and then, under the lock, the operation.
func (f *FS) do(op Op, operation func() error) error {
	f.mu.Lock()
	hook, thawed := f.hook, f.thawed
	f.mu.Unlock()
	if thawed != nil {
		<-thawed
	}

	var err error
	if hook != nil {
		err = hook(op)
	}
	if err == nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		err = operation()
	}
	if err != nil {
		return &fs.PathError{Op: string(op.Kind), Path: op.Path, Err: err}
	}
	return nil
}
