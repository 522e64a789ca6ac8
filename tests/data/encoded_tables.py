"""Small tables in Western (Windows-1252) and Central European (Windows-1250) languages."""

WESTERN = {
    "de-sizes": "Größe;Farbe;Qualität\ngroß;grün;gut\nklein;weiß;mäßig\n",
    "de-header": "Höhe,Länge,Güte\n1,2,0\n3,4,1\n",
    "fr-weather": "température;humidité;décision\nélevée;forte;oui\nfraîche;légère;non\n",
    "fr-header": "âge,fièvre,problème\n31,1,0\n45,0,1\n",
    "es-cities": "año,tamaño,región\n2020,pequeño,León\n2021,grande,Cataluña\n",
    "es-header": "niño,edad,clase\n1,4,0\n0,9,1\n",
    "pt-cities": "cidade;população;situação\nSão Paulo;alta;não\nBrasília;média;sim\n",
    "it-cities": "città,età,qualità\nForlì,30,sì\nCantù,41,no\n",
    "da-colours": "størrelse;højde;årstid\nlille;høj;forår\nstor;lav;efterår\n",
    "sv-weather": "väder;kön;ålder\nblåsigt;man;30\nsnö;kvinna;41\n",
    "en-units": "temp °C,dose µg,area m²,class\n20,5,3,a\n25,7,4,b\n",
    "en-prices": "item,price,class\ntea,£3,a\ncafé,£4,b\n",
}
CENTRAL = {
    "pl-header": "płeć,wiek,gorączka,ból\n1,30,0,1\n0,41,1,0\n",
    "pl-weather": "pogoda;wilgotność;siła wiatru\nsłonecznie;duża;słaby\ndeszcz;mała;silny\n",
    "pl-cities": "miasto,województwo\nŁódź,łódzkie\nPoznań,wielkopolskie\n",
    "pl-short": "wysokość;kolor;klasa\n1;2;0\n3;4;1\n",
    "pl-patients": "Ból głowy;Ból mięśni;Temperatura;Grypa\ntak;nie;wysoka;tak\nnie;tak;normalna;nie\n",
    "cs-header": "věk,výška,třída\n30,170,1\n41,180,0\n",
    "cs-weather": "počasí;teplota;vítr\nslunečno;vysoká;slabý\ndéšť;nízká;silný\n",
    "sk-colours": "veľkosť;farba;trieda\nveľký;červená;áno\nmalý;žltá;nie\n",
    "hu-weather": "időjárás;hőmérséklet;döntés\nfelhős;hűvös;igen\nesős;meleg;nem\n",
    "hr-sizes": "veličina;boja;kuća\nveća;smeđa;da\nmanja;žuta;ne\n",
    "sl-colours": "višina;barva;odločitev\nvečja;rdeča;da\nmanjša;črna;ne\n",
    "ro-cities": "oraş;vârstă;înălţime\nBraşov;30;mică\nIaşi;41;mare\n",
}
