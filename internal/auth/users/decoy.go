package users

import (
	"sync"

	"highwater/internal/auth"
	"highwater/internal/metadata"
)

// Decoys is what a listener needs to make an unknown user look like a real one.
// Every node with the same users answers alike.
type Decoys struct {
	Image func() *metadata.Image

	mu     sync.Mutex
	image  *metadata.Image              // that models are of
	models map[string][]auth.Credential // by mechanism, in the order of their names
}

// Secret returns the cluster's key for decoys, or nil until it has had a user.
func (d *Decoys) Secret() []byte { return d.Image().DecoyKey() }

// Sample returns the credential of some user, which pick chooses, if there is one.
func (d *Decoys) Sample(mechanism string, pick uint32) (auth.Credential, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if im := d.Image(); im != d.image {
		d.image, d.models = im, make(map[string][]auth.Credential)
		for _, name := range im.UserNames() {
			for mechanism, credential := range im.User(name) {
				d.models[mechanism] = append(d.models[mechanism], credential)
			}
		}
	}
	models := d.models[mechanism]
	if len(models) == 0 {
		return auth.Credential{}, false
	}
	return models[pick%uint32(len(models))], true
}
