# Where infiniband-diags are meant to print something else on ibfm-sim than on ibsim, and why.
# Applied to the output from both; all that remains must be equal.

# The make of the adapter, as sysfs shows it. ibsim reckons an HDR lane at 26 Gb/s, and spells the
# link layer as old kernels did.
s/^CA '.*'/CA/
/^\s*(CA type|Firmware version|Hardware version|Rate|Link layer):/d
/^Revision:/d

# ibsim's ports all claim 12 lanes. Ours support the width that the file gives, and those below.
s/\(Could be 12X \)/( )/
/^LinkWidth(Supported|Enabled):/d

# Our nodes have the abilities and table sizes of current devices.
/^\s*(Capability mask|CapMask):/d
/^\s+Is[A-Za-z]+$/d
s/ \(CapMask: 0x[0-9a-f]+\)//
/^(McastFdbCap|OptSLtoVLMapping|PartEnforceCap|(In|Out)boundPartEnf|RespTimeVal):/d

# ibsim acknowledges these and keeps its own values. Ours hold what OpenSM wrote.
/^(MkeyLeasePeriod|SubnetTimeout|NeighborMTU|LocalPhysErr|OverrunErr):/d

# For a LID-routed SMP, ibsim gives 0 in place of the port that it came in by.
/^LocalPort:/d

# An enhanced port 0 runs at its switch's speed and MTU. ibsim leaves it at the lowest.
/^smpquery portinfo 2 0/,/^smpquery/{/^(LinkSpeed|MtuCap)/d}

# Before a manager writes it, our SL-to-VL map uses only the eight VLs that exist.
s/^(ports: in .*: (\| [0-7]){8}).*/\1/
