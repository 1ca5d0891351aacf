//go:build nextlevel

package dirs

import (
	"highwater/internal/format"
	"highwater/internal/vfs"
)

func init() { migrations[format.Latest] = (*Manager).label }

// label writes the file that this test build's further level adds to a directory.
func (m *Manager) label(d *directory) error {
	return vfs.ReplaceFile(m.fs, d.join("highwater-label"), []byte("0\n"+d.identity.id.String()+"\n"))
}
