"""Writes small ETDumps, for the cases that no runner here can be made to produce."""

import flatbuffers


def etdump(folder, *events):
    """Events are (name, instruction, start, end); a delegate's name starts with `>`."""
    builder = flatbuffers.Builder()

    def holder(field, items):
        builder.StartVector(4, len(items), 4)
        for item in reversed(items):
            builder.PrependUOffsetTRelative(item)
        return table(field, builder.EndVector())

    def table(field, offset, fill=lambda: None):
        builder.StartObject(8)
        builder.PrependUOffsetTRelativeSlot(field, offset, 0)
        fill()
        return builder.EndObject()

    def event(name, instruction, start, end):
        def fill():
            builder.PrependInt32Slot(2, instruction, -1)
            builder.PrependUint64Slot(6, start, 0)
            builder.PrependUint64Slot(7, end, 0)

        return table(
            0, table(4 if name[0] == ">" else 0, builder.CreateString(name.strip(">")), fill)
        )

    run = holder(3, [event(*each) for each in events])
    builder.FinishSizePrefixed(holder(1, [run]), b"ED00")
    (folder / "run.etdump").write_bytes(builder.Output())
    return folder / "run.etdump"
