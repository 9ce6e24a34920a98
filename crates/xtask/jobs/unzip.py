from zipfile import ZipFile

with ZipFile("chapters.zip") as archive:
    archive.extractall("out")
    print(len(archive.namelist()))
