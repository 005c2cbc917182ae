package dot11

import "net"

// Addresses spells MAC addresses, and remembers recent ones so that a frame needs no new string.
type Addresses struct {
	recent [64]struct {
		address [6]byte
		text    string
	}
}

// Text spells the address in the first six bytes, as in "aa:bb:cc:dd:ee:ff".
func (a *Addresses) Text(address []byte) string {
	slot := &a.recent[int(address[4]^address[5])%len(a.recent)]
	if slot.text == "" || slot.address != [6]byte(address) {
		slot.address, slot.text = [6]byte(address), net.HardwareAddr(address[:6]).String()
	}
	return slot.text
}

// Sender returns the transmitter address of an 802.11 frame. CTS and ACK frames have none.
func (a *Addresses) Sender(frame []byte) string {
	const subtypesWithSender = 1<<2 | 1<<4 | 1<<5 | 1<<8 | 1<<9 | 1<<10 | 1<<11 | 1<<14 | 1<<15
	if len(frame) < 16 || frame[0]>>2&3 == controlFrame && uint(subtypesWithSender)>>(frame[0]>>4)&1 == 0 {
		return ""
	}
	return a.Text(frame[10:])
}
