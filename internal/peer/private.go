package peer

import (
	"bytes"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// The API keys that only Highwater nodes speak. They are far above Kafka's,
// are served only where node-to-node traffic arrives, and are not advertised.
const (
	KeyRaftMessages int16 = 32000 + iota // Raft traffic; has no reply
	KeyQuorum                            // founding, joining and snapshots
	KeyBrokerProbe                       // the controller's questions to a broker
	KeyHealth                            // `broker health`
	KeyTraffic                           // a broker's recent throughput, for the status page
)

// Private is a request or a reply under one of the keys above. The package
// that owns the key gives Body its meaning, per Version.
type Private struct {
	APIKey  int16
	Version int16
	Body    []byte
}

// Key implements kmsg.Request and kmsg.Response.
func (p *Private) Key() int16 { return p.APIKey }

// MaxVersion implements kmsg.Request and kmsg.Response.
func (p *Private) MaxVersion() int16 { return 0 }

// SetVersion implements kmsg.Request and kmsg.Response.
func (p *Private) SetVersion(version int16) { p.Version = version }

// GetVersion implements kmsg.Request and kmsg.Response.
func (p *Private) GetVersion() int16 { return p.Version }

// IsFlexible implements kmsg.Request and kmsg.Response.
func (p *Private) IsFlexible() bool { return false }

// AppendTo implements kmsg.Request and kmsg.Response.
func (p *Private) AppendTo(dst []byte) []byte { return append(dst, p.Body...) }

// ReadFrom copies src, so that Body may outlive the frame.
func (p *Private) ReadFrom(src []byte) error {
	p.Body = bytes.Clone(src)
	return nil
}

// ResponseKind implements kmsg.Request.
func (p *Private) ResponseKind() kmsg.Response { return &Private{APIKey: p.APIKey, Version: p.Version} }

// RequestKind implements kmsg.Response.
func (p *Private) RequestKind() kmsg.Request { return &Private{APIKey: p.APIKey, Version: p.Version} }
