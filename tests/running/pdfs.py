import io

from reportlab.pdfgen.canvas import Canvas


def pdf_of(*pages):
    buffer = io.BytesIO()
    canvas = Canvas(buffer, invariant=True)
    for text in pages:
        canvas.drawString(72, 500, text)
        canvas.showPage()
    canvas.save()
    return buffer.getvalue()
