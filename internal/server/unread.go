package server

// unread accounts for the memory of what an Output is sending, which stays until
// the client has read it. A nil one, as an Output with no socket has, counts nothing.
type unread struct {
	share *share
	loan  loan
}

func newUnread(from *share, by *holder) *unread {
	u := &unread{share: from, loan: loan{holder: by}}
	u.loan.patience.Store(forPeer)
	return u
}

// payFrom names the share for the sends that follow.
func (u *unread) payFrom(s *share) {
	if u != nil {
		u.share = s
	}
}

// portion returns how many bytes of records may be copied into memory. Copies
// shrink once half the share is lent, so that consumers alone never exhaust it.
func (u *unread) portion() int {
	if u != nil && u.share.lent.Load() > u.share.size/2 {
		return sparingBytes
	}
	return copyBytes
}

// hold counts bytes until repay. Beyond the share's size, those who do not read
// lose their connections within seconds. That is too slow for a burst of large
// replies, so at twice the size a further one is refused.
func (u *unread) hold(bytes int) error {
	switch {
	case u == nil || bytes <= 2*sparingBytes:
	case bytes > 4*copyBytes && u.loan.from == nil && u.share.lent.Load() > 2*u.share.size:
		return limitUnread.refuse("there is no room for a reply of %d bytes", bytes)
	default:
		u.loan.charge(u.share, bytes)
	}
	return nil
}

func (u *unread) sent(bytes int) {
	if u != nil {
		u.loan.holder.moved.Add(int64(bytes))
	}
}

func (u *unread) repay() {
	if u != nil {
		u.loan.repay()
	}
}
