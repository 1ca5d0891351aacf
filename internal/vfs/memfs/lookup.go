package memfs

import (
	"path"
	"strings"
	"syscall"
)

func absolute(name string) string { return path.Clean("/" + name) }

func split(name string) []string {
	return strings.FieldsFunc(absolute(name), func(r rune) bool { return r == '/' })
}

// maxNameLength is the limit of the common filesystems on one entry's name.
const maxNameLength = 255

// withNode runs an operation on something that must exist.
func (f *FS) withNode(kind Kind, name string, operation func(*node) error) error {
	return f.do(Op{Kind: kind, Path: name}, func() error {
		found, err := f.find(name)
		if err != nil {
			return err
		}
		return operation(found)
	})
}

// withDir runs an operation on a directory that must exist.
func (f *FS) withDir(kind Kind, name string, operation func(*directory) error) error {
	return f.withNode(kind, name, func(found *node) error {
		if found.dir == nil {
			return syscall.ENOTDIR
		}
		return operation(found.dir)
	})
}

func (f *FS) find(name string) (*node, error) {
	at := f.root
	for _, part := range split(name) {
		if at.dir == nil {
			return nil, syscall.ENOTDIR
		}
		if at = at.dir.entries[part]; at == nil {
			return nil, syscall.ENOENT
		}
	}
	return at, nil
}

// findParent returns the directory that holds name, or would, and its name there.
func (f *FS) findParent(name string) (parent *node, base string, err error) {
	dir, base := path.Split(absolute(name))
	parent, err = f.find(dir)
	switch {
	case err != nil:
		return nil, "", err
	case parent.dir == nil:
		return nil, "", syscall.ENOTDIR
	case base == "":
		return nil, "", syscall.EISDIR
	case len(base) > maxNameLength:
		return nil, "", syscall.ENAMETOOLONG
	}
	return parent, base, nil
}

func (f *FS) unlink(name string) error {
	parent, base, err := f.findParent(name)
	if err == nil {
		parent.edit(names{base: nil})
	}
	return err
}
